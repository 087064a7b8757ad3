// Whatever the model does not compute is refused, never skipped.
#include <algorithm>

#include "reference/normalization.h"
#include "tests/fakes/model.h"

namespace cudnn_shim::model {
namespace {

using reference::Array;
using reference::Layout;

double scalar(const void* value, DataType type) {
  return type == DataType::kDouble ? *static_cast<const double*>(value)
                                   : *static_cast<const float*>(value);
}

void support_only(bool condition) {
  if (!condition) throw Refusal{Status::kNotSupported};
}

std::vector<size_t> winners(PoolingDescriptor descriptor, const Array& x, TensorDescriptor y_desc) {
  const Pooling& pooling = object(descriptor);
  support_only(pooling.mode == PoolingMode::kMax);
  return max_pooling_winners(x, object(y_desc).dims, pooling.size, pooling.window);
}

void define_arithmetic(Table& table) {
  const auto add = [](auto, auto alpha, auto a_desc, auto a, auto beta, auto c_desc, auto c) {
    return blend_into(object(c_desc), c, alpha, object(a_desc).load(a), beta);
  };
  table.define<ids::cudnnAddTensor_since4>(add);
  table.define<ids::cudnnTransformTensor>(add);
  table.define<ids::cudnnSetTensor>([](auto, auto y_desc, auto y, auto value) {
    const Layout& layout = object(y_desc);
    layout.store(Array(layout.dims, scalar(value, layout.type)), y);
    return Status::kSuccess;
  });
  table.define<ids::cudnnOpTensor>([](auto, auto operation, auto a_factor, auto a_desc, auto a,
                                      auto b_factor, auto b_desc, auto b, auto beta, auto c_desc,
                                      auto c) {
    const OpTensorOp kind = object(operation).operation;
    support_only(kind == OpTensorOp::kMultiply || kind == OpTensorOp::kMin);
    const DataType type = object(c_desc).type;
    Array result = object(a_desc).load(a);
    const Array other = blend(scalar(b_factor, type), object(b_desc).load(b), 0, result);
    const double factor = scalar(a_factor, type);
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = kind == OpTensorOp::kMin ? std::min(factor * result[i], other[i])
                                           : factor * result[i] * other[i];
    object(c_desc).store(blend(1, result, scalar(beta, type), object(c_desc).load(c)), c);
    return Status::kSuccess;
  });
}

void define_batch_norm(Table& table) {
  table.define<ids::cudnnBatchNormalizationForwardTraining>(
      [](auto, auto, auto alpha, auto beta, auto x_desc, auto x, auto y_desc, auto y, auto p_desc,
         auto scale, auto bias, double factor, auto mean, auto variance, double epsilon,
         auto saved_mean, auto saved_inverse) {
        const Layout& p = object(p_desc);
        const Array input = object(x_desc).load(x);
        const reference::BatchStatistics batch(input, p.dims, epsilon);
        if (mean != nullptr) {
          p.store(blend(factor, batch.mean, 1 - factor, p.load(mean)), mean);
          p.store(blend(factor * batch.count / (batch.count - 1), batch.variance, 1 - factor,
                        p.load(variance)),
                  variance);
        }
        if (saved_mean != nullptr) {
          p.store(batch.mean, saved_mean);
          p.store(batch.inverse_deviation, saved_inverse);
        }
        return blend_into(
            object(y_desc), y, alpha,
            normalize(input, batch.mean, batch.inverse_deviation, p.load(scale), p.load(bias)),
            beta);
      });
  table.define<ids::cudnnBatchNormalizationForwardInference>(
      [](auto, auto, auto alpha, auto beta, auto x_desc, auto x, auto y_desc, auto y, auto p_desc,
         auto scale, auto bias, auto mean, auto variance, double epsilon) {
        const Layout& p = object(p_desc);
        const Array inverse = inverse_deviation_of(p.load(variance), epsilon);
        return blend_into(
            object(y_desc), y, alpha,
            normalize(object(x_desc).load(x), p.load(mean), inverse, p.load(scale), p.load(bias)),
            beta);
      });
  table.define<ids::cudnnBatchNormalizationBackward>(
      [](auto, auto, auto alpha, auto beta, auto p_alpha, auto p_beta, auto x_desc, auto x,
         auto dy_desc, auto dy, auto dx_desc, auto dx, auto p_desc, auto scale, auto dscale,
         auto dbias, double epsilon, auto, auto) {
        const Layout& p = object(p_desc);
        const reference::BatchNormGradients gradients(
            object(x_desc).load(x), object(dy_desc).load(dy), p.load(scale), epsilon);
        blend_into(p, dscale, p_alpha, gradients.dscale, p_beta);
        blend_into(p, dbias, p_alpha, gradients.dbias, p_beta);
        return blend_into(object(dx_desc), dx, alpha, gradients.dx, beta);
      });
}

}  // namespace

Status blend_into(const Layout& layout, void* result, const void* alpha, const Array& value,
                  const void* beta) {
  layout.store(
      blend(scalar(alpha, layout.type), value, scalar(beta, layout.type), layout.load(result)),
      result);
  return Status::kSuccess;
}

void define_layers(Table& table) {
  define_arithmetic(table);
  define_batch_norm(table);
  table.define<ids::cudnnActivationForward_since5>(
      [](auto, auto activation, auto alpha, auto x_desc, auto x, auto beta, auto y_desc, auto y) {
        support_only(object(activation).mode == ActivationMode::kRelu);
        Array result = object(x_desc).load(x);
        for (double& value : result.values) value = std::max(value, 0.0);
        return blend_into(object(y_desc), y, alpha, result, beta);
      });
  table.define<ids::cudnnActivationBackward_since5>([](auto, auto activation, auto alpha, auto,
                                                       auto, auto dy_desc, auto dy, auto x_desc,
                                                       auto x, auto beta, auto dx_desc, auto dx) {
    support_only(object(activation).mode == ActivationMode::kRelu);
    const Array input = object(x_desc).load(x);
    Array result = object(dy_desc).load(dy);
    for (size_t i = 0; i < result.size(); ++i) result[i] *= input[i] > 0 ? 1 : 0;
    return blend_into(object(dx_desc), dx, alpha, result, beta);
  });
  table.define<ids::cudnnPoolingForward>(
      [](auto, auto pooling, auto alpha, auto x_desc, auto x, auto beta, auto y_desc, auto y) {
        const Array input = object(x_desc).load(x);
        const auto from = winners(pooling, input, y_desc);
        Array result(object(y_desc).dims);
        for (size_t i = 0; i < result.size(); ++i) result[i] = input[from[i]];
        return blend_into(object(y_desc), y, alpha, result, beta);
      });
  table.define<ids::cudnnPoolingBackward>([](auto, auto pooling, auto alpha, auto, auto,
                                             auto dy_desc, auto dy, auto x_desc, auto x, auto beta,
                                             auto dx_desc, auto dx) {
    const auto into = winners(pooling, object(x_desc).load(x), dy_desc);
    const Array gradient = object(dy_desc).load(dy);
    Array result(object(dx_desc).dims);
    for (size_t i = 0; i < gradient.size(); ++i) result[into[i]] += gradient[i];
    return blend_into(object(dx_desc), dx, alpha, result, beta);
  });
  table.define<ids::cudnnSoftmaxForward>([](auto, auto algorithm, auto mode, auto alpha,
                                            auto x_desc, auto x, auto beta, auto y_desc, auto y) {
    support_only(algorithm != SoftmaxAlgorithm::kLog && mode == SoftmaxMode::kChannel);
    return blend_into(object(y_desc), y, alpha, softmax(object(x_desc).load(x)), beta);
  });
}

}  // namespace cudnn_shim::model
