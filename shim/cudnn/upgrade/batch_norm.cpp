// Generation 4's batch normalization. Its running buffer averages 1/sqrt(variance + epsilon), and
// inference multiplies by it. From generation 5 the same argument averages the variance.
#include <optional>

#include "shim/cudnn/hub/descriptors.h"
#include "shim/cudnn/hub/hub.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

// Room for two tensors shaped like the layer's parameters.
class ParameterPair {
 public:
  ParameterPair(Handle handle, TensorDescriptor parameters)
      : stride_(aligned_size(bytes_of(parameters))), memory_(stream_of(handle), 2 * stride_) {}

  void* first() const { return memory_.at(0); }
  void* second() const { return memory_.at(stride_); }

 private:
  size_t stride_;
  StreamScratch memory_;
};

}  // namespace

// Converting the buffer around the call would average variances, which is a different number. So
// the hub updates nothing, and the statistics that it saves for the backward pass are blended in.
Status upgrade::train_averaging_inverse_deviation(
    Handle handle, BatchNormMode mode, const void* alpha, const void* beta, TensorDescriptor x_desc,
    const void* x, TensorDescriptor y_desc, void* y, TensorDescriptor parameters, const void* scale,
    const void* bias, double factor, void* running_mean, void* running_inverse, double epsilon,
    void* saved_mean, void* saved_inverse) {
  require((running_mean == nullptr) == (running_inverse == nullptr));
  require((saved_mean == nullptr) == (saved_inverse == nullptr));
  std::optional<ParameterPair> scratch;
  if (running_mean != nullptr && saved_mean == nullptr) {
    scratch.emplace(handle, parameters);
    saved_mean = scratch->first();
    saved_inverse = scratch->second();
  }
  check(hub::BatchNormalizationForwardTraining(handle, mode, alpha, beta, x_desc, x, y_desc, y,
                                               parameters, scale, bias, factor, nullptr, nullptr,
                                               epsilon, saved_mean, saved_inverse));
  if (running_mean == nullptr) return Status::kSuccess;
  const DataType type = TensorShape::of(parameters).type;
  const Scalar fresh(factor, type);
  const Scalar kept(1 - factor, type);
  check(hub::AddTensor(handle, fresh.get(), parameters, saved_mean, kept.get(), parameters,
                       running_mean));
  return hub::AddTensor(handle, fresh.get(), parameters, saved_inverse, kept.get(), parameters,
                        running_inverse);
}

// The inverse deviation is folded into the scale, over a variance of one. It already holds epsilon.
Status upgrade::infer_from_inverse_deviation(Handle handle, BatchNormMode mode, const void* alpha,
                                             const void* beta, TensorDescriptor x_desc,
                                             const void* x, TensorDescriptor y_desc, void* y,
                                             TensorDescriptor parameters, const void* scale,
                                             const void* bias, const void* mean,
                                             const void* inverse_deviation, double /*epsilon*/) {
  const DataType type = TensorShape::of(parameters).type;
  const Scalar one(1, type);
  const Scalar zero(0, type);
  const OwnedOpTensor multiply;
  check(hub::SetOpTensorDescriptor(multiply.get(), OpTensorOp::kMultiply, type,
                                   NanPropagation::kPropagate));
  const ParameterPair scratch(handle, parameters);
  void* const folded_scale = scratch.first();
  void* const unit_variance = scratch.second();
  check(hub::OpTensor(handle, multiply.get(), one.get(), parameters, scale, one.get(), parameters,
                      inverse_deviation, zero.get(), parameters, folded_scale));
  check(hub::SetTensor(handle, parameters, unit_variance, one.get()));
  return hub::BatchNormalizationForwardInference(handle, mode, alpha, beta, x_desc, x, y_desc, y,
                                                 parameters, folded_scale, bias, mean,
                                                 unit_variance, 0);
}

// Before 4.0.5 one pair of factors served both gradients. In that short form each later pointer
// arrives two places early, which puts a gradient in device memory where `parameters` should be.
Status upgrade::batch_norm_backward_by_release(Handle handle, BatchNormMode mode, const void* alpha,
                                               const void* beta, const void* parameter_alpha,
                                               const void* parameter_beta, TensorDescriptor x_desc,
                                               const void* x, TensorDescriptor dy_desc,
                                               const void* dy, TensorDescriptor dx_desc, void* dx,
                                               TensorDescriptor parameters, const void* scale,
                                               void* dscale, void* dbias, double epsilon,
                                               const void* saved_mean, const void* saved_inverse) {
  if (memory_type_of(parameters) != MemoryType::kDevice) {
    return hub::BatchNormalizationBackward(
        handle, mode, alpha, beta, parameter_alpha, parameter_beta, x_desc, x, dy_desc, dy, dx_desc,
        dx, parameters, scale, dscale, dbias, epsilon, saved_mean, saved_inverse);
  }
  const auto as_descriptor = [](const void* pointer) {
    return static_cast<TensorDescriptor>(const_cast<void*>(pointer));
  };
  return hub::BatchNormalizationBackward(handle, mode, alpha, beta, alpha, beta,
                                         as_descriptor(parameter_alpha), parameter_beta, x_desc, x,
                                         dy_desc, const_cast<void*>(dy), dx_desc, dx, parameters,
                                         const_cast<void*>(scale), epsilon, dscale, dbias);
}

}  // namespace cudnn_shim::cudnn
