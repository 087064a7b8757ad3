#include "tests/harness/devices.h"
#include "tests/shim/cudnn/gpu/convolution_case.h"

namespace cudnn_shim::test {
namespace {

using GpuConvolution = GpuTest;

// Old libraries took tensors of any strides, so layouts are mixed too.
ConvolutionSpec random_spec(int generation, std::mt19937& random) {
  const auto pick = [&random](int low, int high) {
    return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1));
  };
  const auto type = static_cast<DataType>(pick(0, generation < 3 ? 1 : 2));
  const int groups = generation >= 7 && pick(0, 3) == 0 ? 2 : 1;
  const int channels = pick(0, 1) == 0 ? 8 : pick(1, 7);
  ConvolutionSpec spec{{pick(1, 4), channels * groups},
                       {pick(1, 8) * groups, channels},
                       {{}, {}, {}, groups, pick(0, 1) == 1},
                       type};
  const int axes = pick(0, 5) == 0 ? 3 : 2;
  const int size = pick(0, 1) == 0 ? 3 : pick(1, 5);
  const int stride = pick(0, 2) == 0 ? pick(2, 3) : 1;
  const int dilation = generation >= 6 && pick(0, 4) == 0 ? 2 : 1;
  for (int axis = 0; axis < axes; ++axis) {
    spec.x.push_back(size * dilation + pick(0, axes == 3 ? 4 : 12));
    spec.w.push_back(size);
    spec.window.pads.push_back(pick(0, size - 1));
    spec.window.strides.push_back(stride);
    spec.window.dilations.push_back(dilation);
  }
  const int layout = axes == 2 ? pick(0, 5) : 0;
  if (layout == 1) spec.x_order = spec.y_order = Order::kChannelSlice;
  if (layout == 2 && groups == 1) spec.x_order = Order::kPaddedRows;
  if (layout == 3 && groups == 1) spec.x_order = Order::kChannelsLast;
  if (layout == 5 && groups == 1)
    spec.y_order = pick(0, 1) == 0 ? Order::kChannelsLast : Order::kPaddedRows;
  if (layout == 4 && generation >= 7 && type != DataType::kDouble)
    spec.x_order = spec.w_order = spec.y_order = Order::kChannelsLast;
  if (pick(0, 2) != 0) {
    spec.alpha = 1;
    spec.beta = pick(0, 1);
  }
  return spec;
}

void for_random_cases(
    int generation, int count,
    const std::function<void(Host&, const ConvolutionSpec&, const ConvolutionCase&)>& check) {
  Host host(generation);
  // --gtest_random_seed gives other cases.
  std::mt19937 random(generation + 10 * testing::GTEST_FLAG(random_seed));
  for (int i = 0; i < count; ++i) {
    const ConvolutionSpec spec = random_spec(generation, random);
    SCOPED_TRACE(spec.text());
    check(host, spec, ConvolutionCase(host, spec));
  }
}

using OldConvolution = ModelOrGpuTest;
ON_MODEL_AND_GPU(OldConvolution);

TEST_P(OldConvolution, RunsWithoutWorkspaceInEveryGeneration) {
  const auto expect_right = [](Host&, const ConvolutionSpec&, const ConvolutionCase& c) {
    for (const Pass pass : kPasses) EXPECT_TRUE(c.is_right(pass, 0, {}));
  };
  on_device({}, [&] {
    for (int generation = 2; generation <= 7; ++generation)
      for_random_cases(generation, 30, expect_right);
  });
  // Over its own generation it would pass through, refusals and all.
  on_device(GetParam() == Device::kGpu ? over_any_9() : Variables(),
            [&] { for_random_cases(8, 30, expect_right); });
}

TEST_P(OldConvolution, RunsUnderTheSuffixedNamesOfGeneration4) {
  on_device({}, [] {
    Host host(4);
    const Window window{{1, 0}, {2, 1}, {1, 1}};
    const ConvolutionCase c(host, {{2, 3, 7, 6}, {4, 3, 3, 2}, window});
    const void* one = host.factor(1);
    const void* zero = host.factor(0);
    const Tensor dx = host.random_tensor(c.x.layout.dims);
    const Tensor dw = host.random_tensor(c.w.layout.dims);
    ASSERT_OK(host.ConvolutionBackwardData_v2(host.handle, one, c.filter, c.w.data, c.y.desc,
                                              c.y.data, c.conv, zero, dx.desc, dx.data));
    ASSERT_OK(host.ConvolutionBackwardData_v3(host.handle, one, c.filter, c.w.data, c.y.desc,
                                              c.y.data, c.conv, 1, nullptr, 0, one, dx.desc,
                                              dx.data));
    ASSERT_OK(host.ConvolutionBackwardFilter_v2(host.handle, one, c.x.desc, c.x.data, c.y.desc,
                                                c.y.data, c.conv, zero, c.filter, dw.data));
    ASSERT_OK(host.ConvolutionBackwardFilter_v3(host.handle, one, c.x.desc, c.x.data, c.y.desc,
                                                c.y.data, c.conv, 1, nullptr, 0, one, c.filter,
                                                dw.data));
    EXPECT_TRUE(host.holds(
        dx,
        blend(2, data_gradient(dx.layout.dims, c.w.initial, c.y.initial, window), 0, dx.initial)));
    EXPECT_TRUE(
        host.holds(dw, blend(2, filter_gradient(c.x.initial, dw.layout.dims, c.y.initial, window),
                             0, dw.initial)));
  });
}

TEST_F(GpuConvolution, IsRightWithEveryAlgorithmThatItSizesAndWithLessWorkspace) {
  on_gpu({}, [] {
    for_random_cases(7, 80, [](Host& host, const ConvolutionSpec& spec, const ConvolutionCase& c) {
      for (const Pass pass : kPasses) {
        for (ConvolutionAlgo algo = 0; algo < 8; ++algo) {
          size_t bytes = 0;
          const Status status = c.workspace_size(pass, algo, bytes);
          EXPECT_TRUE(status == Status::kSuccess || algo > 1)
              << "pass " << static_cast<int>(pass) << ", algorithm " << algo;
          const bool is_nonfused = algo == (pass == Pass::kForward ? 7 : 5);
          if (status != Status::kSuccess || (is_nonfused && spec.w.back() == 5)) continue;
          EXPECT_TRUE(c.is_right(pass, algo, host.scratch(bytes)));
          EXPECT_TRUE(c.is_right(pass, algo, host.scratch(bytes / 2)));
        }
      }
    });
  });
}

TEST_F(GpuConvolution, IsRightWhenTuned) {
  const ScratchFolder cache;
  on_gpu({{"CUDNN_SHIM_FAST", "1"}, {"XDG_CACHE_HOME", cache.path()}}, [] {
    for_random_cases(7, 60, [](Host&, const ConvolutionSpec&, const ConvolutionCase& c) {
      for (const Pass pass : kPasses) EXPECT_TRUE(c.is_right(pass, 0, {}));
    });
  });
}

TEST_F(GpuConvolution, IsChosenWithinEveryLimit) {
  on_gpu({}, [] {
    for_random_cases(5, 30, [](Host&, const ConvolutionSpec&, const ConvolutionCase& c) {
      for (const Pass pass : kPasses) {
        for (const size_t limit : {0, 2000, 8 << 20}) c.expect_right_choice(pass, limit);
      }
    });
  });
}

template <class Perf>
void expect_usable_findings(Host& host, const ConvolutionSpec& /*spec*/, const ConvolutionCase& c) {
  const Scratch workspace = host.scratch(1 << 20);
  for (const Pass pass : kPasses) {
    std::array<Perf, 8> results{};
    int count = 0;
    ASSERT_OK(c.find(pass, workspace, 8, count, results.data()));
    EXPECT_OK(results[0].status);
    for (int i = 0; i < count && results[i].status == Status::kSuccess; ++i) {
      ASSERT_LE(results[i].memory, workspace.bytes);
      EXPECT_TRUE(c.is_right(pass, results[i].algo, host.scratch(results[i].memory)));
    }
  }
}

TEST_F(GpuConvolution, IsFoundWithinTheHostsWorkspace) {
  on_gpu({}, [] {
    for_random_cases(5, 10, expect_usable_findings<ShortAlgoPerf>);
    for_random_cases(6, 10, expect_usable_findings<AlgoPerf>);
    for_random_cases(7, 10, expect_usable_findings<AlgoPerf>);
  });
}

TEST_F(GpuConvolution, RunsHalfSumsWhereTheBackendHasOnlyFloat) {
  on_gpu({}, [] {
    Host host(7);
    const ConvolutionCase volume(host, {{2, 8, 5, 5, 5},
                                        {8, 8, 3, 3, 3},
                                        {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}},
                                        DataType::kHalf,
                                        DataType::kHalf});
    for (const Pass pass : kPasses) EXPECT_TRUE(volume.is_right(pass, 1, {}));
  });
}

TEST_F(GpuConvolution, KeepsEveryBitOfFloatsUnlessTheUserTradesThem) {
  const auto error_with = [](const std::string& math) {
    return std::stod(on_gpu({{"CUDNN_SHIM_MATH", math}}, [] {
      Host host(6);
      const ConvolutionCase c(host, {{8, 64, 16, 16}, {64, 64, 3, 3}, {{1, 1}, {1, 1}, {1, 1}}});
      must(c.run(Pass::kForward, forward_algo::kPrecomputedGemm, host.scratch(64 << 20)));
      std::cerr << c.error(Pass::kForward);
    }));
  };
  EXPECT_LT(error_with("exact"), 2e-6);
  // Whether these really round depends on the GPU.
  EXPECT_LT(error_with("tf32"), 1e-3);
  EXPECT_LT(error_with("fp16"), 1e-3);
}

TEST_F(GpuConvolution, ScalesGeneration2sColumns) {
  on_gpu({}, [] {
    Host host(2);
    const Tensor x = host.random_tensor({2, 3, 1, 4});
    const Tensor columns = host.random_tensor({3, 2, 1, 4});
    ASSERT_OK(host.Im2Col(host.handle, host.factor(-2), x.desc, x.data, host.filter({5, 3, 1, 1}),
                          host.convolution({{0, 0}, {1, 1}, {1, 1}}), columns.data));
    // With a filter of one pixel, the columns are the input with its first two axes exchanged.
    const Array exchanged =
        Layout{DataType::kDouble, columns.layout.dims, {4, 12, 4, 1}}.load(x.initial.values.data());
    EXPECT_TRUE(host.holds(columns, blend(-2, exchanged, 0, exchanged)));
  });
}

TEST_F(GpuConvolution, OfInt8IsExact) {
  on_gpu({}, [] {
    for (const int generation : {6, 7}) {
      Host host(generation);
      const Window window{{1, 1}, {1, 1}, {1, 1}};
      const auto channels_last = [&host](const Dims& dims, DataType type) {
        return host.upload(host.random(dims, -9, 9), type, reference::channels_last_strides(dims));
      };
      const Tensor x = channels_last({2, 8, 6, 5}, DataType::kInt8);
      const Tensor w = channels_last({4, 8, 3, 3}, DataType::kInt8);
      const Tensor y = channels_last({2, 4, 6, 5}, DataType::kFloat);
      FilterDescriptor filter = host.filter(w.layout.dims, DataType::kInt8, TensorFormat::kNhwc);
      ConvolutionDescriptor conv = host.convolution(window, DataType::kInt32);
      size_t bytes = 0;
      ASSERT_OK(host.GetConvolutionForwardWorkspaceSize(host.handle, x.desc, filter, conv, y.desc,
                                                        1, &bytes));
      ASSERT_OK(host.ConvolutionForward(host.handle, host.factor(1), x.desc, x.data, filter, w.data,
                                        conv, 1, host.scratch(bytes).data, bytes, host.factor(0),
                                        y.desc, y.data));
      EXPECT_EQ(host.read(y).values, convolve(x.initial, w.initial, window).values);
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::test
