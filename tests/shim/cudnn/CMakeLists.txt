add_tests(shim algorithm_test.cpp every_function_test.cpp memory_test.cpp precision_test.cpp
  host_release_test.cpp quirks_test.cpp rnn_test.cpp substitution_test.cpp version_test.cpp
  kernels/offer_test.cpp)
add_tests(reliability bad_arguments_test.cpp)
add_tests(real_library real/descriptors_test.cpp real/growth_test.cpp real/loading_test.cpp
  real/random_calls.cpp real/rnn_test.cpp real/round_trip_test.cpp real/sequences_test.cpp
  kernels/emulated_test.cpp kernels/plan_test.cpp)
target_link_libraries(real_library_tests PRIVATE kernel_plans ptx_emulator)
add_tests(gpu gpu/attention_test.cpp gpu/batch_norm_test.cpp gpu/convolution_case.cpp
  gpu/convolution_test.cpp gpu/ctc_test.cpp gpu/fused_ops_test.cpp gpu/graph_test.cpp
  gpu/hosts_test.cpp gpu/rnn_case.cpp gpu/rnn_test.cpp gpu/speed_test.cpp gpu/tensor_test.cpp
  gpu/large_case.cpp gpu/large_layers_test.cpp gpu/large_sequences_test.cpp
  kernels/gpu_test.cpp kernels/gpu_default_test.cpp)
