# Apart, for the benchmark to use on a cuDNN of its own.
add_library(graph_plans STATIC backend/speed/graph.cpp)
optimize_for_speed(graph_plans)

add_shims(cudnn
  engine_hooks.cpp answer/handle.cpp answer/version.cpp
  backend/algorithm.cpp backend/algorithm_traits.cpp backend/convolution.cpp
  backend/empty_filter.cpp backend/fused_ops.cpp backend/library.cpp
  backend/native_convolution.cpp backend/repacking.cpp backend/substitutions.cpp
  backend/rnn/compute.cpp backend/rnn/descriptor.cpp backend/rnn/find.cpp backend/rnn/options.cpp
  backend/rnn/sequence.cpp backend/rnn/sizes.cpp backend/rnn/v8.cpp
  backend/speed/known_convolution.cpp backend/speed/methods.cpp backend/speed/runner.cpp
  backend/speed/own_algorithm.cpp backend/speed/own_choice.cpp backend/speed/own_method.cpp
  backend/speed/tuning.cpp
  hub/descriptors.cpp
  upgrade/activation.cpp upgrade/algorithm_choice.cpp upgrade/algorithm_queries.cpp
  upgrade/attention.cpp upgrade/batch_norm.cpp upgrade/callback.cpp upgrade/convolution.cpp
  upgrade/convolution_descriptor.cpp upgrade/ctc.cpp upgrade/host_convolution.cpp
  upgrade/host_release.cpp upgrade/pooling.cpp upgrade/rnn.cpp upgrade/tensor.cpp)
target_link_libraries(cudnn_code PUBLIC graph_plans own_kernels)
