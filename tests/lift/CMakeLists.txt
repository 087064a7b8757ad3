add_library(ptx_emulator STATIC emulator/computations.cpp emulator/emulator.cpp emulator/memory.cpp
  emulator/numbers.cpp emulator/parser.cpp emulator/thread.cpp)
# It runs millions of instructions, some in other rounding modes.
target_compile_options(ptx_emulator PRIVATE -O1 -frounding-math)
target_link_libraries(ptx_emulator PUBLIC support)

add_library(lift_gate OBJECT feature_kernels.cpp gate.cpp instruction_kernels.cpp random_kernels.cpp
  written_kernel.cpp)
target_link_libraries(lift_gate PUBLIC lifting ptx_emulator PRIVATE GTest::gmock)
target_precompile_headers(lift_gate REUSE_FROM harness)

add_tests(real_library command_test.cpp gate_test.cpp passes_test.cpp refusals_test.cpp)
add_tests(gpu gpu_test.cpp)
foreach(kind real_library gpu)
  target_link_libraries(${kind}_tests PRIVATE lift_gate)
endforeach()
