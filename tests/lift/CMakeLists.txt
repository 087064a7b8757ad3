add_library(ptx_emulator STATIC emulator/computations.cpp emulator/emulator.cpp emulator/memory.cpp
  emulator/numbers.cpp emulator/parser.cpp emulator/pipelines.cpp emulator/thread.cpp)
# It runs millions of instructions, some in other rounding modes.
target_compile_options(ptx_emulator PRIVATE -O1 -frounding-math)
target_link_libraries(ptx_emulator PUBLIC support)

add_library(lift_gate OBJECT feature_kernels.cpp gate.cpp instruction_kernels.cpp random_kernels.cpp
  written_kernel.cpp)
target_link_libraries(lift_gate PUBLIC lifting ptx_emulator PRIVATE GTest::gmock)
target_precompile_headers(lift_gate REUSE_FROM harness)

add_tests(real_library command_test.cpp decoder_test.cpp gate_test.cpp passes_test.cpp
  refusals_test.cpp)
add_tests(gpu gpu_test.cpp)
foreach(kind real_library gpu)
  target_link_libraries(${kind}_tests PRIVATE lift_gate)
endforeach()

add_library(gpu_module OBJECT gpu_module.cpp ${PROJECT_SOURCE_DIR}/shimcheck/gpu_context.cpp)
target_link_libraries(gpu_module PUBLIC lifting)
target_link_libraries(gpu_tests PRIVATE gpu_module)

# The gate on real kernels. Its script builds these.
add_library(record_launches MODULE EXCLUDE_FROM_ALL real/recorder.cpp real/recording.cpp)
target_link_libraries(record_launches PRIVATE definitions interposer own_core)
target_link_options(record_launches PRIVATE ${STATIC_RUNTIME}
  LINKER:-Bsymbolic,-z,defs,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/real/recorder.map)
add_executable(replay_launches EXCLUDE_FROM_ALL real/comparison.cpp real/recording.cpp real/replay.cpp)
target_link_libraries(replay_launches PRIVATE gpu_module nlohmann_json::nlohmann_json)
foreach(target record_launches replay_launches)
  target_compile_options(${target} PRIVATE -O1)
endforeach()
add_script_test(GpuLiftGate.KeepsRealKernels ${CMAKE_CURRENT_SOURCE_DIR}/real/gate.sh
  ${PROJECT_BINARY_DIR})
set_tests_properties(GpuLiftGate.KeepsRealKernels PROPERTIES LABELS gpu_tests RUN_SERIAL ON)
