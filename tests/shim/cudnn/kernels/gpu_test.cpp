// The shim's own kernels, forced on, as Hopper runs them and as capability 8.0 does.
#include <cmath>
#include <cstring>
#include <set>

#include "tests/harness/devices.h"
#include "tests/shim/cublas/client.h"
#include "tests/shim/cudnn/gpu/convolution_case.h"

namespace cudnn_shim::test::own_kernels {
namespace {

constexpr double kMostError = 1e-6;
const Window kSame{{1, 1}, {1, 1}, {1, 1}};

class GpuKernels : public GpuTest, public testing::WithParamInterface<const char*> {
 protected:
  // The count shows that the backend did not do the work instead.
  static void expect_calls(int count, const std::function<void(Host&)>& body,
                           const char* event = "ran as the shim's own kernels: ") {
    const std::string log =
        on_gpu({{"CUDNN_SHIM_KERNELS", GetParam()}, {"CUDNN_SHIM_LOG", "info"}}, [&] {
          {
            Host host(7);
            body(host);
          }
          std::exit(0);
        });
    int counted = 0;
    for (size_t at = 0; (at = log.find(event, at)) != std::string::npos;)
      counted += std::stoi(log.substr(at += std::strlen(event)));
    EXPECT_EQ(counted, count) << log;
  }
};
INSTANTIATE_TEST_SUITE_P(As, GpuKernels,
                         testing::Values("forced", "forced-portable", "forced-double"));

void expect_accurate(Host& host, const ConvolutionSpec& spec) {
  const ConvolutionCase c(host, spec);
  for (const Pass pass : kPasses) {
    EXPECT_OK(c.run(pass, 1, {}));
    EXPECT_LT(c.error(pass), kMostError)
        << "pass " << static_cast<int>(pass) << ", " << spec.text();
  }
}

TEST_P(GpuKernels, AreRightForRandomShapesLayoutsAndFactors) {
  constexpr int kCases = 24;
  expect_calls(3 * kCases, [](Host& host) {
    std::mt19937 random(testing::GTEST_FLAG(random_seed));
    const auto pick = [&](int low, int high) {
      return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1));
    };
    for (int i = 0; i < kCases; ++i) {
      const int groups = pick(0, 3) == 0 ? 2 : 1;
      const int channels = i % 2 == 0 ? pick(1, 8) : pick(100, 140);
      const int filters = i % 4 < 2 ? pick(1, 16) : pick(100, 140);
      ConvolutionSpec spec{{pick(1, 3), channels * groups},
                           {filters * groups, channels},
                           {{}, {}, {}, groups, pick(0, 1) == 1}};
      const int axes = i % 3 == 0 ? 3 : 2;
      for (int axis = 0; axis < axes; ++axis) {
        const int size = pick(1, axes == 3 ? 2 + i % 2 : i % 2 == 0 ? 11 : 3);
        const int stride = pick(0, 2) == 0 ? pick(2, 4) : 1;
        const int dilation = stride == 1 && pick(0, 3) == 0 ? pick(2, 5) : 1;
        spec.x.push_back(size * dilation + pick(0, axes == 3                 ? 3
                                                   : axis == 1 && i % 8 == 2 ? 150
                                                                             : 12));
        spec.w.push_back(size);
        spec.window.pads.push_back(pick(0, size));
        spec.window.strides.push_back(stride);
        spec.window.dilations.push_back(dilation);
      }
      spec.x_order = static_cast<Order>(pick(0, 3));
      spec.w_order = static_cast<Order>(pick(0, 1));
      spec.y_order = static_cast<Order>(pick(0, 3));
      spec.alpha = pick(0, 1) == 0 ? 1 : -0.001;
      spec.beta = pick(0, 2) * spec.alpha / 2;
      expect_accurate(host, spec);
    }
  });
}

// Truncated sums err most when nothing cancels.
TEST_P(GpuKernels, KeepLongSumsOfOneSign) {
  expect_calls(6, [](Host& host) {
    const auto positive = [](int, Array& array) {
      for (double& value : array.values) value = std::abs(value);
    };
    expect_accurate(
        host, {.x = {1, 1024, 4, 4}, .w = {512, 1024, 3, 3}, .window = kSame, .alter = positive});
    expect_accurate(
        host, {.x = {16, 4, 200, 200}, .w = {4, 4, 3, 3}, .window = kSame, .alter = positive});
  });
}

// Each element is held to its own terms, so that large neighbours cannot hide a wrong one.
void expect_as_in_float(Host& host, const std::function<void(int, Array&)>& alter) {
  const ConvolutionCase c(host, {.x = {2, 112, 9, 9},
                                 .w = {112, 112, 3, 3},
                                 .window = kSame,
                                 .alpha = 1,
                                 .beta = 0,
                                 .alter = alter});
  const auto sizes = [](const Tensor& tensor) {
    Array array = tensor.initial;
    for (double& value : array.values) value = std::abs(value);
    return array;
  };
  const Array x = sizes(c.x), w = sizes(c.w), y = sizes(c.y);
  const Array terms[] = {convolve(x, w, kSame), data_gradient(x.dims, w, y, kSame),
                         filter_gradient(x, w.dims, y, kSame)};
  // A sum of a thousand denormal products has lost half a step in each.
  constexpr double kDenormalError = 1e-42;
  for (const Pass pass : kPasses) {
    EXPECT_OK(c.run(pass, 1, {}));
    const Array result = host.read(c.result_of(pass));
    for (size_t i = 0; i < result.size(); ++i) {
      const double expected = static_cast<float>(c.expected(pass)[i]);
      const double allowed = kMostError * terms[static_cast<size_t>(pass)][i] + kDenormalError;
      ASSERT_TRUE(std::isfinite(expected) ? std::abs(result[i] - expected) <= allowed
                  : std::isnan(expected)  ? std::isnan(result[i])
                                          : result[i] == expected)
          << result[i] << " for " << expected << " at " << i << " in pass "
          << static_cast<int>(pass);
    }
  }
}

TEST_P(GpuKernels, BehaveAsFloatsDoAtEveryScale) {
  const std::vector<std::array<double, 3>> scales = {
      {1e30, 1e-30, 1},    {1e-30, 1e30, 1e-3}, {1e-41, 1e30, 1}, {1e-20, 1e-20, 1e-20},
      {1e37, 1e-39, 1e-5}, {1e30, 1e30, 1e30},  {0, 1, 1}};
  expect_calls(3 * static_cast<int>(scales.size()), [&](Host& host) {
    for (const auto& scale : scales) {
      SCOPED_TRACE(testing::PrintToString(scale));
      expect_as_in_float(host, [&](int operand, Array& array) {
        for (double& value : array.values) value *= scale[operand];
      });
    }
  });
}

TEST_P(GpuKernels, BehaveAsFloatsDoWhereNeighboursDifferInScale) {
  expect_calls(3 * 4 * 3, [](Host& host) {
    for (size_t axis = 0; axis < 4; ++axis) {
      for (const double ratio : {1e3, 1e6, 1e12}) {
        SCOPED_TRACE(testing::PrintToString(std::pair(axis, ratio)));
        // The weights make up for the inputs, so that the small values matter as much as the large.
        expect_as_in_float(host, [&](int operand, Array& array) {
          const size_t stride = reference::packed_strides(array.dims)[axis];
          for (size_t i = 0; i < array.size(); ++i) {
            if (i / stride % array.dims[axis] % 2 == static_cast<size_t>(operand != 0))
              array[i] *= ratio;
          }
        });
      }
    }
  });
}

TEST_P(GpuKernels, SpreadInfinityNanAndOutliersNoFurtherThanFloatsDo) {
  expect_calls(3 * 3 * 3, [](Host& host) {
    for (const double odd : {double{INFINITY}, double{NAN}, 1e25}) {
      for (int chosen = 0; chosen < 3; ++chosen) {
        SCOPED_TRACE(testing::PrintToString(std::pair(odd, chosen)));
        expect_as_in_float(host, [&](int operand, Array& array) {
          if (operand == chosen) array[4 * 9 + 4] = odd;
        });
      }
    }
  });
}

TEST_P(GpuKernels, GiveTheSameBitsEveryTime) {
  constexpr int kRuns = 10;
  expect_calls(3 * kRuns, [](Host& host) {
    const ConvolutionCase c(host, {{8, 112, 14, 14}, {112, 112, 3, 3}, kSame});
    for (const Pass pass : kPasses) {
      std::set<std::vector<double>> results;
      for (int run = 0; run < kRuns; ++run) {
        EXPECT_OK(c.run(pass, 1, {}));
        results.insert(host.read(c.result_of(pass)).values);
      }
      EXPECT_EQ(results.size(), 1U);
    }
  });
}

TEST_P(GpuKernels, FuseABiasAnAddendAndAnActivation) {
  expect_calls(2, [](Host& host) {
    const ConvolutionCase c(host, {{2, 224, 9, 9},
                                   {224, 112, 3, 3},
                                   {{1, 1}, {1, 1}, {1, 1}, 2},
                                   DataType::kFloat,
                                   DataType::kFloat,
                                   Order::kPacked,
                                   Order::kPacked,
                                   Order::kPacked,
                                   1.5,
                                   0.5});
    const Tensor bias = host.random_tensor({1, 224, 1, 1});
    const Tensor result = host.random_tensor(c.y.layout.dims);
    Array expected = blend(1, bias.initial, 1, c.expected(Pass::kForward));
    for (const ActivationMode mode : {ActivationMode::kIdentity, ActivationMode::kRelu}) {
      ASSERT_OK(host.ConvolutionBiasActivationForward(
          host.handle, host.factor(1.5), c.x.desc, c.x.data, c.filter, c.w.data, c.conv, 1, nullptr,
          0, host.factor(0.5), c.y.desc, c.y.data, bias.desc, bias.data, host.activation(mode),
          result.desc, result.data));
      EXPECT_LT(relative_error(host.read(result), expected), kMostError);
      for (double& value : expected.values) value = std::max(value, 0.0);
    }
  });
}

TEST_P(GpuKernels, MultiplyMatricesEitherWayRoundAndLeaveTheirMargins) {
  expect_calls(4, [](Host& host) {
    constexpr int kLeading = 300, kM = 261, kN = 113, kK = 250;
    const cublas::Client blas(100);
    cublas::Handle handle = nullptr;
    ASSERT_OK(blas.Create_v2(&handle));
    const Dims dims = {1, 1, kLeading, kLeading};
    const Tensor a = host.random_tensor(dims), b = host.random_tensor(dims);
    const auto at = [](const Tensor& matrix, int transposed, int row, int column) {
      return matrix.initial[transposed == 1 ? column + row * kLeading : row + column * kLeading];
    };
    for (int ways = 0; ways < 4; ++ways) {
      const Tensor c = host.random_tensor(dims);
      Array expected = c.initial;
      for (int i = 0; i < kM * kN; ++i) {
        double& sum = expected[i % kM + i / kM * kLeading];
        sum *= -0.5;
        for (int j = 0; j < kK; ++j)
          sum += 1.5 * at(a, ways % 2, i % kM, j) * at(b, ways / 2, j, i / kM);
      }
      ASSERT_OK(blas.Sgemm_v2(handle, ways % 2, ways / 2, kM, kN, kK, host.factor(1.5), a.data,
                              kLeading, b.data, kLeading, host.factor(-0.5), c.data, kLeading));
      EXPECT_LT(relative_error(host.read(c), expected), kMostError) << ways;
    }
  });
}

using GpuContest = GpuTest;

TEST_F(GpuContest, IsHeldOnceAndNotOnZerosAndSurvivesADamagedCache) {
  const ScratchFolder cache;
  const auto contests = [&](double scale, const char* kernels) {
    Variables variables = over_any_9();
    variables.insert({{"CUDNN_SHIM_FAST", "1"},
                      {"CUDNN_SHIM_KERNELS", kernels},
                      {"CUDNN_SHIM_LOG", "debug"},
                      {"XDG_CACHE_HOME", cache.path()}});
    const std::string log = in_child(variables, [scale] {
      Host host(7);
      // Only timing tells whether they are quicker in this layout.
      const ConvolutionCase c(host, {.x = {4, 128, 14, 14},
                                     .w = {128, 128, 3, 3},
                                     .window = kSame,
                                     .x_order = Order::kChannelsLast,
                                     .alter = [scale](int operand, Array& array) {
                                       for (double& value : array.values)
                                         value *= operand == 0 ? scale : 1;
                                     }});
      for (int run = 0; run < 3; ++run) EXPECT_TRUE(c.is_right(Pass::kForward, 1, {}));
    });
    return occurrences(log, "own kernels take");
  };
  EXPECT_EQ(contests(1, "off"), 0U);
  EXPECT_EQ(contests(0, "timed"), 0U);
  EXPECT_EQ(contests(1, "timed"), 1U);
  EXPECT_EQ(contests(1, "timed"), 0U);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
    if (entry.is_regular_file()) std::filesystem::resize_file(entry, 100);
  }
  EXPECT_EQ(contests(1, "timed"), 1U);
}

}  // namespace
}  // namespace cudnn_shim::test::own_kernels
