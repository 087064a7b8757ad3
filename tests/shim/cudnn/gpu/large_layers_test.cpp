// Convolutions and layers past the limits of a grid's dimensions, and up to cuDNN's own limit.
#include <cmath>

#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/shim/cudnn/gpu/large_case.h"

namespace cudnn_shim::test::large {
namespace {

using Family = void (*)(Sweep&, const Index&);

// Calls `term` for each index that differs from `at` only along those axes, and sums.
template <class Term>
double sum_along(const Index& dims, std::array<bool, 4> axes, const Index& at, Term term) {
  int64_t first[4];
  int64_t end[4];
  for (size_t axis = 0; axis < 4; ++axis) {
    first[axis] = axes[axis] ? 0 : at[axis];
    end[axis] = axes[axis] ? dims[axis] : at[axis] + 1;
  }
  double sum = 0;
  for (int64_t n = first[0]; n < end[0]; ++n)
    for (int64_t c = first[1]; c < end[1]; ++c)
      for (int64_t h = first[2]; h < end[2]; ++h)
        for (int64_t w = first[3]; w < end[3]; ++w) sum += term(n, c, h, w);
  return sum;
}

constexpr std::array kOneChannel = {true, false, true, true};
constexpr std::array kOnePixel = {false, true, false, false};

// A 3x3 window that keeps the size, in each direction by the algorithms from `first` to `last`.
void convolve_between(Sweep& s, const Index& x_dims, const Index& y_dims, ConvolutionAlgo first,
                      ConvolutionAlgo last) {
  const View x = s.input(x_dims), dy = s.input(y_dims), w = s.input({y_dims[1], x_dims[1], 3, 3});
  const View y = s.result(y_dims), dx = s.result(x_dims), dw = s.result(w.dims);
  const View bias = s.input({1, y_dims[1], 1, 1});
  FilterDescriptor filter = s.filter(Dims(w.dims.begin(), w.dims.end()));
  ConvolutionDescriptor conv = s.convolution({{1, 1}, {1, 1}, {1, 1}});
  const auto output = [&](const Index& at) {
    return sum_along(w.dims, {false, true, true, true}, {at[1]},
                     [&](auto k, auto c, auto i, auto j) {
                       return w(k, c, i, j) * x(at[0], c, at[2] + i - 1, at[3] + j - 1);
                     });
  };
  const Samples outputs = sample(y, 9 * x_dims[1], output);
  const Samples data_slopes = sample(dx, 9 * y_dims[1], [&](const Index& at) {
    return sum_along(w.dims, kOneChannel, at, [&](auto k, auto c, auto i, auto j) {
      return w(k, c, i, j) * dy(at[0], k, at[2] - i + 1, at[3] - j + 1);
    });
  });
  const Samples filter_slopes = sample(dw, y.size() / y_dims[1], [&](const Index& at) {
    return sum_along(y_dims, kOneChannel, {0, at[0]}, [&](auto n, auto k, auto i, auto j) {
      return dy(n, k, i, j) * x(n, at[1], i + at[2] - 1, j + at[3] - 1);
    });
  });
  void* work = s.workspace().data;
  size_t bytes = 0;
  const auto fits = [&](Status sized) {
    return sized == Status::kSuccess && bytes <= s.workspace().bytes;
  };
  for (ConvolutionAlgo algo = first; algo <= last; ++algo) {
    if (fits(s.GetConvolutionForwardWorkspaceSize(s.handle, x.desc, filter, conv, y.desc, algo,
                                                  &bytes)))
      s.expect(concat("convolution ", algo), y, outputs, [&] {
        return s.ConvolutionForward(s.handle, s.one, x.desc, x.data, filter, w.data, conv, algo,
                                    work, bytes, s.zero, y.desc, y.data);
      });
    if (fits(s.GetConvolutionBackwardDataWorkspaceSize(s.handle, filter, y.desc, conv, x.desc, algo,
                                                       &bytes)))
      s.expect(concat("data gradient ", algo), dx, data_slopes, [&] {
        return s.ConvolutionBackwardData(s.handle, s.one, filter, w.data, y.desc, dy.data, conv,
                                         algo, work, bytes, s.zero, x.desc, dx.data);
      });
    if (fits(s.GetConvolutionBackwardFilterWorkspaceSize(s.handle, x.desc, y.desc, conv, filter,
                                                         algo, &bytes)))
      s.expect(concat("filter gradient ", algo), dw, filter_slopes, [&] {
        return s.ConvolutionBackwardFilter(s.handle, s.one, x.desc, x.data, y.desc, dy.data, conv,
                                           algo, work, bytes, s.zero, filter, dw.data);
      });
  }
  const auto fused = [&](const Index& at) {
    return std::max(0.0, output(at) + dy(at) + bias(0, at[1], 0, 0));
  };
  s.expect("fused convolution", y, sample(y, 9 * x_dims[1], fused), [&] {
    return s.ConvolutionBiasActivationForward(
        s.handle, s.one, x.desc, x.data, filter, w.data, conv, 1, work, s.workspace().bytes, s.one,
        y.desc, dy.data, bias.desc, bias.data, s.activation(ActivationMode::kRelu), y.desc, y.data);
  });
}

template <ConvolutionAlgo First, ConvolutionAlgo Last>
void convolutions(Sweep& s, const Index& dims) {
  const Index two_channels = {dims[0], 2, dims[2], dims[3]};
  convolve_between(s, dims, two_channels, First, Last);
  if (dims != two_channels) convolve_between(s, two_channels, dims, First, Last);
}

void tensors(Sweep& s, const Index& dims) {
  const View x = s.input(dims), y = s.result(dims), bias = s.input({1, dims[1], 1, 1});
  const auto biases = [&](const Index& at) { return bias(0, at[1], 0, 0); };
  s.expect("bias", y, sample(y, 1, biases), [&] {
    return s.AddTensor(s.handle, s.one, bias.desc, bias.data, s.zero, y.desc, y.data);
  });
  s.expect("sum", y, sample(y, 1, x),
           [&] { return s.AddTensor(s.handle, s.one, x.desc, x.data, s.zero, y.desc, y.data); });
  const View sums = s.result(bias.dims);
  const auto channel_sum = [&](const Index& at) { return sum_along(dims, kOneChannel, at, x); };
  s.expect("bias gradient", sums, sample(sums, x.size() / dims[1], channel_sum), [&] {
    return s.ConvolutionBackwardBias(s.handle, s.one, x.desc, x.data, s.zero, sums.desc, sums.data);
  });
  const View turned = s.result({dims[0], dims[2], dims[3], dims[1]});
  TensorDescriptor nhwc = s.create(&Client::CreateTensorDescriptor);
  must(s.SetTensorNdDescriptorEx(nhwc, TensorFormat::kNhwc, DataType::kFloat, 4,
                                 Dims(dims.begin(), dims.end()).data()));
  s.expect("transform", turned,
           sample(turned, 1, [&](const Index& at) { return x(at[0], at[3], at[1], at[2]); }), [&] {
             return s.TransformTensor(s.handle, s.one, x.desc, x.data, s.zero, nhwc, turned.data);
           });
}

void activations(Sweep& s, const Index& dims) {
  const View x = s.input(dims), dy = s.input(dims), y = s.result(dims);
  ActivationDescriptor tanh = s.activation(ActivationMode::kTanh);
  s.expect("activation", y, sample(y, 1, [&](const Index& at) { return std::tanh(x(at)); }), [&] {
    return s.ActivationForward(s.handle, tanh, s.one, x.desc, x.data, s.zero, y.desc, y.data);
  });
  const auto slope = [&](const Index& at) { return x(at) > 0 ? dy(at) : 0; };
  s.expect("activation gradient", y, sample(y, 1, slope), [&] {
    return s.ActivationBackward(s.handle, s.activation(ActivationMode::kRelu), s.one, x.desc,
                                x.data, x.desc, dy.data, x.desc, x.data, s.zero, y.desc, y.data);
  });
}

void pooling(Sweep& s, const Index& dims) {
  const View x = s.input(dims), y = s.result(dims);
  PoolingDescriptor window = s.create(&Client::CreatePoolingDescriptor);
  must(s.SetPooling2dDescriptor(window, PoolingMode::kAverageIncludingPadding,
                                NanPropagation::kIgnore, 3, 3, 1, 1, 1, 1));
  // Such an average is its own transpose.
  const Samples averages = sample(y, 9, [&](const Index& at) {
    return sum_along(
        {1, 1, 3, 3}, {false, false, true, true}, at,
        [&](auto n, auto c, auto i, auto j) { return x(n, c, at[2] + i - 1, at[3] + j - 1) / 9; });
  });
  const auto pool = [&] {
    return s.PoolingForward(s.handle, window, s.one, x.desc, x.data, s.zero, y.desc, y.data);
  };
  s.expect("pooling", y, averages, pool);
  s.expect("pooling gradient", y, averages, [&] {
    return s.PoolingBackward(s.handle, window, s.one, x.desc, x.data, x.desc, x.data, x.desc,
                             x.data, s.zero, y.desc, y.data);
  });
  must(s.SetPooling2dDescriptor(window, PoolingMode::kMax, NanPropagation::kIgnore, 1, 3, 0, 1, 1,
                                1));
  const auto largest = [&](const Index& at) {
    return std::max({x(at[0], at[1], at[2], std::max<int64_t>(at[3] - 1, 0)), x(at),
                     x(at[0], at[1], at[2], std::min(at[3] + 1, dims[3] - 1))});
  };
  s.expect("max pooling", y, sample(y, 3, largest), pool);
}

void softmax(Sweep& s, const Index& dims) {
  const View x = s.input(dims), dy = s.input(dims), y = s.result(dims);
  for (const SoftmaxMode mode : {SoftmaxMode::kChannel, SoftmaxMode::kInstance}) {
    const bool is_whole = mode == SoftmaxMode::kInstance;
    const std::array axes = is_whole ? std::array{false, true, true, true} : kOnePixel;
    const int64_t terms = is_whole ? x.size() / dims[0] : dims[1];
    const auto share = [&](const Index& at) {
      return std::exp(x(at)) /
             sum_along(dims, axes, at, [&](auto... i) { return std::exp(x(i...)); });
    };
    s.expect(is_whole ? "softmax of images" : "softmax", y, sample(y, terms, share), [&] {
      return s.SoftmaxForward(s.handle, SoftmaxAlgorithm::kAccurate, mode, s.one, x.desc, x.data,
                              s.zero, y.desc, y.data);
    });
    const auto slope = [&](const Index& at) {
      return x(at) *
             (dy(at) - sum_along(dims, axes, at, [&](auto... i) { return x(i...) * dy(i...); }));
    };
    s.expect(is_whole ? "softmax gradient of images" : "softmax gradient", y,
             sample(y, terms, slope), [&] {
               return s.SoftmaxBackward(s.handle, SoftmaxAlgorithm::kAccurate, mode, s.one, x.desc,
                                        x.data, x.desc, dy.data, s.zero, y.desc, y.data);
             });
  }
}

void batch_norm(Sweep& s, const Index& dims) {
  constexpr double kSmall = 1e-2;
  constexpr auto kMode = BatchNormMode::kSpatial;
  const Index channels = {1, dims[1], 1, 1};
  const View x = s.input(dims), dy = s.input(dims), y = s.result(dims), scale = s.input(channels),
             bias = s.input(channels);
  const View means = s.result_apart(channels), variances = s.result_apart(channels);
  const int64_t terms = x.size() / dims[1];
  struct Moments {
    double mean, deviation, slope, tilt;
  };
  std::map<int64_t, Moments> known;
  const auto moments = [&](const Index& at) {
    if (known.contains(at[1])) return known[at[1]];
    double sums[3] = {};
    const double mean = sum_along(dims, kOneChannel, at,
                                  [&](auto... i) {
                                    const double value = x(i...), slope = dy(i...);
                                    sums[0] += value * value;
                                    sums[1] += slope;
                                    sums[2] += slope * value;
                                    return value;
                                  }) /
                        static_cast<double>(terms);
    for (double& sum : sums) sum /= static_cast<double>(terms);
    const double deviation = std::sqrt(sums[0] - mean * mean + kSmall);
    return known[at[1]] = {mean, deviation, sums[1], (sums[2] - mean * sums[1]) / deviation};
  };
  const auto normal = [&](const Index& at) {
    return (x(at) - moments(at).mean) / moments(at).deviation;
  };
  const int64_t cost = dims[1] > 2 ? terms : 1;
  const auto output = [&](const Index& at) {
    return normal(at) * scale(0, at[1], 0, 0) + bias(0, at[1], 0, 0);
  };
  s.expect("batch norm", y, sample(y, cost, output), [&] {
    return s.BatchNormalizationForwardTraining(s.handle, kMode, s.one, s.zero, x.desc, x.data,
                                               y.desc, y.data, scale.desc, scale.data, bias.data, 1,
                                               nullptr, nullptr, kSmall, nullptr, nullptr);
  });
  const auto slope = [&](const Index& at) {
    const Moments m = moments(at);
    return scale(0, at[1], 0, 0) / m.deviation * (dy(at) - m.slope - normal(at) * m.tilt);
  };
  s.expect("batch norm gradient", y, sample(y, cost, slope), [&] {
    return s.BatchNormalizationBackward(
        s.handle, kMode, s.one, s.zero, s.one, s.zero, x.desc, x.data, x.desc, dy.data, y.desc,
        y.data, scale.desc, scale.data, means.data, variances.data, kSmall, nullptr, nullptr);
  });
  const auto inferred = [&](const Index& at) {
    const double shift = bias(0, at[1], 0, 0);
    return (x(at) - shift) / std::sqrt(1 + kSmall) * scale(0, at[1], 0, 0) + shift;
  };
  must(s.SetTensor(s.handle, variances.desc, variances.data, s.one));
  s.expect("batch norm inference", y, sample(y, 1, inferred), [&] {
    return s.BatchNormalizationForwardInference(s.handle, kMode, s.one, s.zero, x.desc, x.data,
                                                y.desc, y.data, scale.desc, scale.data, bias.data,
                                                bias.data, variances.data, kSmall);
  });
}

void lrn(Sweep& s, const Index& dims) {
  const View x = s.input(dims), dy = s.input(dims), y = s.result(dims);
  LrnDescriptor norm = s.create(&Client::CreateLRNDescriptor);
  must(s.SetLRNDescriptor(norm, 3, 3, 1, 2));
  const auto beside = [](Index at, int channels) {
    at[1] += channels;
    return at;
  };
  const auto divisor = [&](const Index& at) {
    return 2 + std::pow(x(beside(at, -1)), 2) + std::pow(x(at), 2) + std::pow(x(beside(at, 1)), 2);
  };
  const auto forward = [&](void* to) {
    return s.LRNCrossChannelForward(s.handle, norm, {}, s.one, x.desc, x.data, s.zero, y.desc, to);
  };
  s.expect("LRN", y, sample(y, 3, [&](const Index& at) { return x(at) / divisor(at); }),
           [&] { return forward(y.data); });
  if (x.size() * sizeof(float) > s.workspace().bytes) return;
  const auto slope = [&](const Index& at) {
    double sum = dy(at) / divisor(at);
    for (const Index& other : {beside(at, -1), at, beside(at, 1)})
      sum -= 2 * x(at) * x(other) * dy(other) / std::pow(divisor(other), 2);
    return sum;
  };
  s.expect("LRN gradient", y, sample(y, 9, slope), [&] {
    must(forward(s.workspace().data));
    return s.LRNCrossChannelBackward(s.handle, norm, {}, s.one, y.desc, s.workspace().data, x.desc,
                                     dy.data, x.desc, x.data, s.zero, y.desc, y.data);
  });
}

void dropout(Sweep& s, const Index& dims) {
  const View x = s.input(dims), y = s.result(dims);
  size_t bytes = 0;
  must(s.DropoutGetStatesSize(s.handle, &bytes));
  DropoutDescriptor half = s.create(&Client::CreateDropoutDescriptor);
  must(s.SetDropoutDescriptor(half, s.handle, 0.5F, s.scratch(bytes).data, bytes, 7));
  must(s.DropoutGetReserveSpaceSize(x.desc, &bytes));
  void* mask = s.scratch(bytes).data;
  if (s.DropoutForward(s.handle, half, x.desc, x.data, y.desc, y.data, mask, bytes) !=
      Status::kSuccess)
    return;
  int kept_less_dropped = 0;
  const Samples masked = sample(y, 1, [&](const Index& at) {
    const double found = s.read(y, at);
    EXPECT_THAT(found, testing::AnyOf(0, 2 * x(at)));
    if (x(at) != 0) kept_less_dropped += found != 0 ? 1 : -1;
    return found;
  });
  EXPECT_LT(std::abs(kept_less_dropped), 50);
  s.expect("dropout gradient", y, masked, [&] {
    return s.DropoutBackward(s.handle, half, x.desc, x.data, y.desc, y.data, mask, bytes);
  });
}

struct NamedFamily {
  const char* name;
  Family check;
  const char* surely_computed;
};

constexpr NamedFamily kFamilies[] = {
    {"Convolutions", convolutions<0, 7>, "filter gradient 1"},
    {"Tensors", tensors, "transform"},
    {"Activations", activations, "activation gradient"},
    {"Pooling", pooling, "pooling gradient"},
    {"Softmax", softmax, "softmax gradient"},
    {"BatchNorm", batch_norm, "batch norm gradient"},
    {"Lrn", lrn, "LRN gradient"},
    {"Dropout", dropout, "dropout gradient"},
};

void PrintTo(const NamedFamily& family, std::ostream* stream) { *stream << family.name; }

class GpuLargeLayers : public GpuTest, public testing::WithParamInterface<NamedFamily> {};
INSTANTIATE_TEST_SUITE_P(Of, GpuLargeLayers, testing::ValuesIn(kFamilies),
                         testing::PrintToStringParamName());

void sweep_each_dimension(Family check, const char* surely_computed) {
  Sweep sweep(18 * kPast20Bits, 18 * kPast20Bits);
  for (const int64_t length : {kPast16Bits, kPast20Bits}) {
    for (size_t axis = 0; axis < 4; ++axis) {
      Index dims = {2, 2, 2, 2};
      dims[axis] = length;
      SCOPED_TRACE(testing::PrintToString(dims));
      check(sweep, dims);
    }
  }
  EXPECT_TRUE(sweep.has_computed(surely_computed));
}

TEST_P(GpuLargeLayers, AreRightOrRefusedWithAnyOneDimensionLong) {
  on_gpu({}, [] { sweep_each_dimension(GetParam().check, GetParam().surely_computed); });
}

TEST_P(GpuLargeLayers, AreRightOrRefusedJustBelowTheLimitOfElements) {
  if (!has_room_for_largest()) GTEST_SKIP() << "needs a GPU with 24 GB";
  on_gpu({}, [] {
    Sweep sweep(INT_MAX, INT_MAX);
    GetParam().check(sweep, {127, 4096, 63, 65});
  });
}

using GpuLargeTensors = GpuTest;

TEST_F(GpuLargeTensors, AreRightInTheShimsOwnKernels) {
  const bool has_room = has_room_for_largest();
  const Variables variables = {{"CUDNN_SHIM_KERNELS", "forced"},
                               {"CUDNN_SHIM_LOG", "info"},
                               {"XDG_CACHE_HOME", build_folder() / "tests/cache"}};
  const std::string log = on_gpu(variables, [has_room] {
    sweep_each_dimension(convolutions<1, 1>, "fused convolution");
    // More than 2^31 bytes, in the tensor and in a workspace that the pool can still lend.
    constexpr int64_t kElements = int64_t{1} << 30U;
    if (has_room) {
      Sweep sweep(kElements, kElements);
      convolutions<1, 1>(sweep, {47, 4096, 63, 65});
    }
    std::exit(0);
  });
  EXPECT_THAT(log, HasSubstr("ran as the shim's own kernels"));
}

// Timing every method on a million channels takes a minute, so that axis is left out.
class GpuLargeTuning : public GpuTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Axis, GpuLargeTuning, testing::Values(0, 2, 3));

TEST_P(GpuLargeTuning, ChoosesWhatIsRight) {
  const ScratchFolder cache;
  on_gpu(
      {{"CUDNN_SHIM_FAST", "1"}, {"CUDNN_SHIM_KERNELS", "off"}, {"XDG_CACHE_HOME", cache.path()}},
      [] {
        Sweep sweep(18 * kPast20Bits, 18 * kPast20Bits);
        Index dims = {2, 2, 2, 2};
        dims[GetParam()] = kPast20Bits;
        convolutions<1, 1>(sweep, dims);
        EXPECT_TRUE(sweep.has_computed("filter gradient 1"));
      });
}

// Unlike a tensor, a filter may be described with any number of elements.
TEST_F(GpuLargeTensors, AreRefusedAsAFilterPastTheLimitOfElements) {
  if (!has_room_for_largest()) GTEST_SKIP() << "needs a GPU with 24 GB";
  const std::string log = on_gpu({}, [] {
    constexpr int64_t kChannels = 15'600;
    Sweep sweep(9 * kChannels * kChannels, 9 * kChannels * kChannels);
    convolve_between(sweep, {1, kChannels, 2, 2}, {1, kChannels, 2, 2}, 0, 7);
  });
  EXPECT_THAT(log, HasSubstr("2^31 elements or more"));
}

TEST_F(GpuLargeTensors, AreRefusedFromTheLimitOfElementsOn) {
  on_gpu({}, [] {
    for (const int generation : {5, 7, 8}) {
      const Host host(generation);
      TensorDescriptor tensor = host.describe({1, 1, 1, 1});
      // The last has 2^32 + 2^17 + 1 elements, which would wrap to a small count.
      for (const Dims& d :
           {Dims{2, 1024, 1024, 1024}, Dims{3, 1024, 1024, 1024}, Dims{65537, 1, 1, 65537}}) {
        SCOPED_TRACE(concat(generation, " ", testing::PrintToString(d)));
        constexpr auto kFloat = DataType::kFloat;
        const Dims strides = {d[1] * d[2] * d[3], d[2] * d[3], d[3], 1};
        EXPECT_NE(
            host.SetTensor4dDescriptor(tensor, TensorFormat::kNchw, kFloat, d[0], d[1], d[2], d[3]),
            Status::kSuccess);
        EXPECT_NE(host.SetTensorNdDescriptor(tensor, kFloat, 4, d.data(), strides.data()),
                  Status::kSuccess);
      }
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::test::large
