// One convolution with its data, run in any direction through any generation, and checked.
#pragma once

#include "tests/harness/host.h"

namespace cudnn_shim::test {

enum class Pass { kForward, kData, kFilter };
inline constexpr Pass kPasses[] = {Pass::kForward, Pass::kData, Pass::kFilter};

enum class Order {
  kPacked,
  kChannelsLast,
  kChannelSlice,  // some channels of a larger tensor, as Caffe describes a group
  kPaddedRows,
};

struct ConvolutionSpec {
  Dims x;
  Dims w;
  Window window;
  DataType type = DataType::kFloat;
  DataType sums = type == DataType::kDouble ? type : DataType::kFloat;
  Order x_order = Order::kPacked;
  Order w_order = Order::kPacked;
  Order y_order = Order::kPacked;
  // With an alpha of 1 and a beta of 0 or 1, the shim may use a graph plan.
  double alpha = 1.5;
  double beta = 0.5;
  // Changes the random values of x, w or y, as `operand` is 0, 1 or 2.
  std::function<void(int operand, Array& values)> alter = {};

  std::string text() const;
};

class ConvolutionCase {
 public:
  ConvolutionCase(Host& host, const ConvolutionSpec& spec);

  Status workspace_size(Pass pass, ConvolutionAlgo algo, size_t& bytes) const;
  Status choose(Pass pass, Preference preference, size_t limit, ConvolutionAlgo& algo) const;
  // With Find*AlgorithmEx, which overwrites the result.
  template <class Perf>
  Status find(Pass pass, Scratch workspace, int capacity, int& count, Perf* results) const {
    const auto [data, bytes] = workspace;
    if (pass == Pass::kForward) {
      return host_.FindConvolutionForwardAlgorithmEx(host_.handle, x.desc, x.data, filter, w.data,
                                                     conv, y.desc, y.data, capacity, &count,
                                                     results, data, bytes);
    }
    if (pass == Pass::kData) {
      return host_.FindConvolutionBackwardDataAlgorithmEx(host_.handle, filter, w.data, y.desc,
                                                          y.data, conv, x.desc, x.data, capacity,
                                                          &count, results, data, bytes);
    }
    return host_.FindConvolutionBackwardFilterAlgorithmEx(host_.handle, x.desc, x.data, y.desc,
                                                          y.data, conv, filter, w.data, capacity,
                                                          &count, results, data, bytes);
  }

  // Starts from the initial data, and blends the result into it. Generations 2 and 3 have no
  // algorithm or workspace for the gradients.
  Status run(Pass pass, ConvolutionAlgo algo, Scratch workspace) const;
  // The two halves of that.
  void reset() const;
  Status launch(Handle handle, Pass pass, ConvolutionAlgo algo, Scratch workspace) const;
  double error(Pass pass) const;
  testing::AssertionResult is_right(Pass pass, ConvolutionAlgo algo, Scratch workspace) const;
  // What the heuristic chooses must keep to the limit, and be right.
  void expect_right_choice(Pass pass, size_t limit) const;

  const Tensor& result_of(Pass pass) const;
  const Array& expected(Pass pass) const { return expected_[static_cast<size_t>(pass)]; }

  Tensor x;
  Tensor w;
  Tensor y;
  FilterDescriptor filter;
  ConvolutionDescriptor conv;

 private:
  Host& host_;
  const void* alpha_;
  const void* beta_;
  std::array<Array, 3> expected_;
};

}  // namespace cudnn_shim::test
