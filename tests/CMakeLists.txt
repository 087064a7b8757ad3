find_package(GTest REQUIRED)
include(GoogleTest)
set(TESTS_DIR ${CMAKE_CURRENT_BINARY_DIR})

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_subdirectory(benchmarks)
endif()

# Test code compiles several times faster unoptimized. reference/ does the arithmetic.
add_compile_options(-O0)
add_subdirectory(fakes)
add_subdirectory(hosts)

add_library(harness OBJECT harness/blas_client.cpp harness/child.cpp harness/client.cpp
  harness/devices.cpp harness/files.cpp harness/host.cpp harness/rows.cpp)
target_link_libraries(harness PUBLIC capability reference GTest::gmock GTest::gtest_main)
target_precompile_headers(harness PRIVATE harness/devices.h harness/host.h)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE harness nlohmann_json::nlohmann_json)
  target_link_options(${name} PRIVATE LINKER:--export-dynamic-symbol=fake_cudnn_recorder)
  target_precompile_headers(${name} REUSE_FROM harness)
  # The same flags as the harness, whose precompiled header it shares.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  add_dependencies(${name} shimcheck train_network fakes hosts)
  # One of the GPU tests takes all of its memory.
  string(COMPARE EQUAL ${name} gpu_tests alone)
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} RUN_SERIAL ${alone})
endfunction()

add_test_program(unit_tests unit/caches_test.cpp unit/device_code_test.cpp unit/discovery_test.cpp
  unit/inspection_test.cpp unit/selection_test.cpp unit/settings_file_test.cpp
  unit/settings_test.cpp unit/status_test.cpp)
add_test_program(shim_tests shim/algorithm_test.cpp shim/cublas_test.cpp shim/every_function_test.cpp
  shim/exports_test.cpp shim/loader_test.cpp shim/logging_test.cpp shim/memory_test.cpp
  shim/precision_test.cpp
  shim/rnn_test.cpp shim/substitution_test.cpp shim/version_test.cpp)
add_test_program(command_tests command/bundle_test.cpp command/example_test.cpp
   command/getting_in_test.cpp
  command/masking_test.cpp command/reports_test.cpp
  command/run_test.cpp command/scan_test.cpp command/tools_test.cpp)
add_test_program(real_library_tests real/cublas_test.cpp real/descriptors_test.cpp real/growth_test.cpp
  real/loading_test.cpp
  real/random_calls.cpp real/rnn_test.cpp real/round_trip_test.cpp real/selection_test.cpp
  real/sequences_test.cpp)

add_test_program(reliability_tests reliability/bad_arguments_test.cpp reliability/faults.cpp
  reliability/faults_test.cpp reliability/guest_test.cpp reliability/limits_test.cpp
  reliability/trust_test.cpp
  reliability/valid_call.cpp reliability/willing_backend.cpp ../shim/loader/rebinding.cpp)
target_link_libraries(reliability_tests PRIVATE model)
target_link_options(reliability_tests PRIVATE LINKER:--export-dynamic-symbol=plugin_is_loading)

add_test_program(gpu_tests gpu/attention_test.cpp gpu/batch_norm_test.cpp gpu/convolution_case.cpp
  gpu/convolution_test.cpp gpu/cublas_test.cpp gpu/fused_ops_test.cpp gpu/graph_test.cpp gpu/hosts_test.cpp
  gpu/rnn_case.cpp gpu/rnn_test.cpp gpu/speed_test.cpp gpu/tensor_test.cpp)

foreach(release 7.6.5 8.9.7 9.10.2)
  add_test(NAME RealHeaders.AgreeWithOurTypes/${release}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/real/check_abi.sh ${CMAKE_CXX_COMPILER}
      ${PROJECT_BINARY_DIR}/real-cudnn/${release})
  set_tests_properties(RealHeaders.AgreeWithOurTypes/${release} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

foreach(major 11 12)
  add_test(NAME RealHeaders.AgreeWithOurCublas/${major}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/real/check_cublas_abi.sh ${CMAKE_CXX_COMPILER}
      ${PROJECT_BINARY_DIR} ${major})
  set_tests_properties(RealHeaders.AgreeWithOurCublas/${major} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME Docs.CoveragePageIsCurrent
  COMMAND sh -c "\"$0\" /dev/stdout | diff -u \"$1\" -"
    $<TARGET_FILE:write_coverage_page> ${PROJECT_SOURCE_DIR}/docs/coverage.md)

foreach(part manual completion module cmake)
  add_test(NAME Installed.${part}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/installed.sh ${PROJECT_BINARY_DIR} ${part})
  set_tests_properties(Installed.${part} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
