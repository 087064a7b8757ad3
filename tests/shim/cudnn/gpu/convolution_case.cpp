#include "tests/shim/cudnn/gpu/convolution_case.h"

namespace cudnn_shim::test {
namespace {

Tensor make(Host& host, const ConvolutionSpec& spec, int operand, const Dims& dims, Order order) {
  Dims outer = dims;
  if (order == Order::kChannelSlice) outer[1] *= 2;
  if (order == Order::kPaddedRows) outer.back() += 3;
  Array values = host.random(dims);
  if (spec.alter) spec.alter(operand, values);
  return host.upload(values, spec.type,
                     order == Order::kChannelsLast ? reference::channels_last_strides(dims)
                                                   : reference::packed_strides(outer));
}

}  // namespace

std::string ConvolutionSpec::text() const {
  const Dims codes = {static_cast<int>(type), static_cast<int>(sums), static_cast<int>(x_order),
                      static_cast<int>(w_order), static_cast<int>(y_order)};
  return "x, w, pads, strides, dilations, {type, sums, orders}, factors: " +
         testing::PrintToString(
             std::tuple(x, w, window.pads, window.strides, window.dilations, codes, alpha, beta));
}

ConvolutionCase::ConvolutionCase(Host& host, const ConvolutionSpec& spec)
    : x(make(host, spec, 0, spec.x, spec.x_order)),
      w(make(host, spec, 1, spec.w, spec.w_order)),
      y(make(host, spec, 2, output_dims(spec.x, spec.w, spec.window), spec.y_order)),
      filter(host.filter(
          spec.w, spec.type,
          spec.w_order == Order::kChannelsLast ? TensorFormat::kNhwc : TensorFormat::kNchw)),
      conv(host.convolution(spec.window, spec.sums)),
      host_(host),
      alpha_(host.factor(spec.alpha, spec.type)),
      beta_(host.factor(spec.beta, spec.type)),
      expected_{
          blend(spec.alpha, convolve(x.initial, w.initial, spec.window), spec.beta, y.initial),
          blend(spec.alpha, data_gradient(spec.x, w.initial, y.initial, spec.window), spec.beta,
                x.initial),
          blend(spec.alpha, filter_gradient(x.initial, spec.w, y.initial, spec.window), spec.beta,
                w.initial)} {
  // From generation 8 a host must ask for true float.
  if (host.generation() >= 8) must(host.SetConvolutionMathType(conv, MathType::kFma));
}

Status ConvolutionCase::workspace_size(Pass pass, ConvolutionAlgo algo, size_t& bytes) const {
  if (pass == Pass::kForward)
    return host_.GetConvolutionForwardWorkspaceSize(host_.handle, x.desc, filter, conv, y.desc,
                                                    algo, &bytes);
  if (pass == Pass::kData)
    return host_.GetConvolutionBackwardDataWorkspaceSize(host_.handle, filter, y.desc, conv, x.desc,
                                                         algo, &bytes);
  return host_.GetConvolutionBackwardFilterWorkspaceSize(host_.handle, x.desc, y.desc, conv, filter,
                                                         algo, &bytes);
}

Status ConvolutionCase::choose(Pass pass, Preference preference, size_t limit,
                               ConvolutionAlgo& algo) const {
  if (pass == Pass::kForward)
    return host_.GetConvolutionForwardAlgorithm(host_.handle, x.desc, filter, conv, y.desc,
                                                preference, limit, &algo);
  if (pass == Pass::kData)
    return host_.GetConvolutionBackwardDataAlgorithm(host_.handle, filter, y.desc, conv, x.desc,
                                                     preference, limit, &algo);
  return host_.GetConvolutionBackwardFilterAlgorithm(host_.handle, x.desc, y.desc, conv, filter,
                                                     preference, limit, &algo);
}

Status ConvolutionCase::run(Pass pass, ConvolutionAlgo algo, Scratch workspace) const {
  reset();
  return launch(host_.handle, pass, algo, workspace);
}

void ConvolutionCase::reset() const {
  for (const Tensor* tensor : {&x, &w, &y}) host_.write(*tensor, tensor->initial);
  host_.driver.cuStreamSynchronize(nullptr);
}

Status ConvolutionCase::launch(Handle handle, Pass pass, ConvolutionAlgo algo,
                               Scratch workspace) const {
  const void* alpha = alpha_;
  const void* beta = beta_;
  const auto [data, bytes] = workspace;
  const bool plain = host_.generation() < 4;
  if (pass == Pass::kForward)
    return host_.ConvolutionForward(handle, alpha, x.desc, x.data, filter, w.data, conv, algo, data,
                                    bytes, beta, y.desc, y.data);
  if (pass == Pass::kData) {
    if (plain)
      return host_.ConvolutionBackwardData(handle, alpha, filter, w.data, y.desc, y.data, conv,
                                           beta, x.desc, x.data);
    return host_.ConvolutionBackwardData(handle, alpha, filter, w.data, y.desc, y.data, conv, algo,
                                         data, bytes, beta, x.desc, x.data);
  }
  if (plain)
    return host_.ConvolutionBackwardFilter(handle, alpha, x.desc, x.data, y.desc, y.data, conv,
                                           beta, filter, w.data);
  return host_.ConvolutionBackwardFilter(handle, alpha, x.desc, x.data, y.desc, y.data, conv, algo,
                                         data, bytes, beta, filter, w.data);
}

const Tensor& ConvolutionCase::result_of(Pass pass) const {
  return *std::array{&y, &x, &w}[static_cast<size_t>(pass)];
}

double ConvolutionCase::error(Pass pass) const {
  return relative_error(host_.read(result_of(pass)), expected(pass));
}

testing::AssertionResult ConvolutionCase::is_right(Pass pass, ConvolutionAlgo algo,
                                                   Scratch workspace) const {
  const Status status = run(pass, algo, workspace);
  auto result = status == Status::kSuccess
                    ? host_.holds(result_of(pass), expected(pass))
                    : testing::AssertionFailure() << testing::PrintToString(status);
  return result << " in pass " << static_cast<int>(pass) << ", algorithm " << algo;
}

void ConvolutionCase::expect_right_choice(Pass pass, size_t limit) const {
  ConvolutionAlgo algo = -1;
  size_t bytes = 0;
  ASSERT_OK(choose(pass, Preference::kWorkspaceLimit, limit, algo));
  ASSERT_OK(workspace_size(pass, algo, bytes));
  EXPECT_LE(bytes, limit);
  EXPECT_TRUE(is_right(pass, algo, host_.scratch(bytes)));
}

}  // namespace cudnn_shim::test
