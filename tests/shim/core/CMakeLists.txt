add_tests(shim exports_test.cpp forwarding_test.cpp loader_test.cpp logging_test.cpp)
add_tests(reliability faults_test.cpp guest_test.cpp one_state_test.cpp strangers_test.cpp
  trust_test.cpp ../../harness/faults.cpp ../../harness/valid_call.cpp ../../harness/willing_backend.cpp
  ${PROJECT_SOURCE_DIR}/shim/core/process/rebinding.cpp)
add_tests(reliability faults_in_magma_test.cpp faults_in_objects_test.cpp faults_in_rows_test.cpp
  ../../harness/stories.cpp ../cudart/program.cpp)
target_link_libraries(reliability_tests PRIVATE model)
target_link_options(reliability_tests PRIVATE LINKER:--export-dynamic-symbol=plugin_is_loading)
add_tests(command dependencies_test.cpp host_state_test.cpp)
add_tests(real_library real_dependencies_test.cpp)
add_tests(gpu old_library_gpu_test.cpp)
