add_library(ptx_emulator STATIC emulator/computations.cpp emulator/emulator.cpp emulator/memory.cpp
  emulator/numbers.cpp emulator/parser.cpp emulator/thread.cpp)
# It runs millions of instructions, some in other rounding modes.
target_compile_options(ptx_emulator PRIVATE -O1 -frounding-math)
target_link_libraries(ptx_emulator PUBLIC support)

set(gate gate.cpp feature_kernels.cpp instruction_kernels.cpp random_kernels.cpp)
add_tests(real_library ${gate} gate_test.cpp)
target_link_libraries(real_library_tests PRIVATE lifting ptx_emulator)
