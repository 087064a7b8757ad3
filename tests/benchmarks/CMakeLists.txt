add_executable(benchmark_shim contestants.cpp footprint.cpp host_calls.cpp layer.cpp layer_sets.cpp main.cpp
  memory.cpp networks.cpp report.cpp sequences.cpp ../harness/files.cpp)
target_link_libraries(benchmark_shim PRIVATE capability graph_plans benchmark::benchmark)
target_precompile_headers(benchmark_shim PRIVATE contestants.h)
# Beside the test programs, which find the build from their own place.
set_target_properties(benchmark_shim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TESTS_DIR})
add_dependencies(benchmark_shim shims)

add_executable(benchmark_launch launch.cpp ../harness/gpu_code.cpp)
target_link_libraries(benchmark_launch PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(benchmark_launch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TESTS_DIR})

add_executable(benchmark_lift lift.cpp ../lift/written_kernel.cpp)
target_link_libraries(benchmark_lift PRIVATE lifter)
set_target_properties(benchmark_lift PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TESTS_DIR})
