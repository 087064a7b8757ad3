// The CTC loss against a sum over every path, and its gradient against that sum's slopes.
#include <cmath>

#include "tests/harness/devices.h"
#include "tests/harness/host.h"
#include "tests/shim/cudnn/old_copies.h"

namespace cudnn_shim::test::ctc {
namespace {

constexpr int kSteps = 5;
constexpr int kSymbols = 4;
const std::vector<Dims> kLabels = {{1, 1}, {3, 2, 1}, {2}};
const Dims kLengths = {5, 4, 3};
const Dims kDims = {kSteps, 3, kSymbols};

double cost_of(const Array& probabilities, size_t sequence) {
  const int steps = kLengths[sequence];
  double total = 0;
  for (int path = 0; path < std::pow(kSymbols, steps); ++path) {
    Dims spelled;
    double chance = 1;
    for (int step = 0, rest = path, last = 0; step < steps; ++step, rest /= kSymbols) {
      const int symbol = rest % kSymbols;
      chance *= probabilities[(step * kLabels.size() + sequence) * kSymbols + symbol];
      if (symbol != std::exchange(last, symbol) && symbol != 0) spelled.push_back(symbol);
    }
    if (spelled == kLabels[sequence]) total += chance;
  }
  return -std::log(total);
}

Array normalized(Array values) {
  for (double& value : values.values) value = std::exp(value);
  const Array sums = sum_to(values, {kSteps, kDims[1], 1});
  for (size_t i = 0; i < values.size(); ++i) values[i] /= sums[i / kSymbols];
  return values;
}

template <class ToProbabilities>
Array slopes_at(const Array& inputs, ToProbabilities to_probabilities) {
  Array slopes(kDims);
  for (size_t i = 0; i < slopes.size(); ++i) {
    slopes[i] = reference::slope([&](double change) {
      Array changed = inputs;
      changed[i] += change;
      return cost_of(to_probabilities(changed), i / kSymbols % kLabels.size());
    });
  }
  return slopes;
}

// Returns the log.
std::string expect_gradient(
    const Variables& variables, bool is_before_softmax,
    const std::function<void()>& load_program = [] {}) {
  return in_child(variables, [=] {
    Host host(7);
    load_program();
    Array activations = host.random(kDims, -2, 2);
    // A trained network is certain enough for a probability to be zero.
    if (is_before_softmax) activations[2] = activations[kSymbols * 2 + 2] = -200;
    const Array probabilities = normalized(activations);
    const Tensor input = host.upload(probabilities);
    CtcLossDescriptor loss = host.create(&Client::CreateCTCLossDescriptor);
    must(host.SetCTCLossDescriptor(loss, DataType::kFloat));
    const int labels[] = {1, 1, 3, 2, 1, 2};
    const int sizes[] = {2, 3, 1};
    Array expected_costs({3, 1, 1});
    for (size_t i = 0; i < kLabels.size(); ++i) expected_costs[i] = cost_of(probabilities, i);
    for (const auto algo : {CtcLossAlgo{0}, CtcLossAlgo{1}}) {
      const Tensor costs = host.random_tensor(expected_costs.dims);
      const Tensor gradients = host.upload(Array(kDims));
      size_t bytes = 0;
      ASSERT_OK(host.GetCTCLossWorkspaceSize(host.handle, input.desc, input.desc, labels, sizes,
                                             kLengths.data(), algo, loss, &bytes));
      ASSERT_OK(host.CTCLoss(host.handle, input.desc, input.data, labels, sizes, kLengths.data(),
                             costs.data, input.desc, gradients.data, algo, loss,
                             host.scratch(bytes).data, bytes));
      EXPECT_TRUE(host.holds(costs, expected_costs));
      if (!is_before_softmax) {
        // In place of a slope of zero, the backend writes the probability.
        Array slopes = host.read(gradients);
        for (double& slope : slopes.values) slope = std::min(slope, 0.0);
        host.write(gradients, slopes);
      }
      EXPECT_TRUE(host.holds(gradients, is_before_softmax
                                            ? slopes_at(activations, normalized)
                                            : slopes_at(probabilities, std::identity())));
    }
  });
}

using GpuCtc = GpuTest;

TEST_F(GpuCtc, HasTheGradientOfTheReportedRelease) {
  Variables variables = over_any_9();
  variables["CUDNN_SHIM_REPORT_VERSION"] = "7.6.0";
  EXPECT_EQ(expect_gradient(variables, false), "");
  variables["CUDNN_SHIM_REPORT_VERSION"] = "7.5.1";
  EXPECT_EQ(expect_gradient(variables, true), "");
}

TEST_F(GpuCtc, HasTheGradientOfTheDisplacedRelease) {
  const ScratchFolder scratch;
  for (const int release : {7402, 7605}) {
    const auto load = [&] { load_plugin_bringing(scratch.path(), release); };
    EXPECT_EQ(expect_gradient(over_any_9(), release < 7600, load), "");
  }
}

TEST_F(GpuCtc, HasTheOlderGradientForPytorch12WhateverIsReported) {
  const ScratchFolder scratch;
  Variables variables = over_any_9();
  variables["CUDNN_SHIM_REPORT_VERSION"] = "7.6.2";
  const auto load = [&] { load_pytorch(scratch.path() / "libtorch.so", false); };
  EXPECT_EQ(expect_gradient(variables, true, load), "");
}

}  // namespace
}  // namespace cudnn_shim::test::ctc
