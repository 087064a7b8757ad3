// The CTC loss of generation 7, which is in float only, and whose gradient changed its meaning.
#include "shim/cudnn/hub/descriptors.h"
#include "shim/cudnn/upgrade/host_release.h"

namespace cudnn_shim::cudnn {
namespace {

// Only a program that was built for 7.6 can say how its inputs are normalized. This is set when one
// says that they are not, which the older setter leaves in a descriptor too.
constinit std::atomic<bool> has_asked_for_no_softmax{false};

bool needs_old_gradient(CtcLossDescriptor loss) {
  DataType type{};
  LossNormalizationMode normalization{};
  NanPropagation nan{};
  check(hub::GetCTCLossDescriptorEx(loss, &type, &normalization, &nan));
  return normalization == LossNormalizationMode{} && !has_asked_for_no_softmax &&
         expects_ctc_gradient_before_softmax();
}

// Turns a gradient by the probabilities into that by the inputs of the softmax that made them.
Status pass_back_through_softmax(Handle handle, TensorDescriptor probabilities_desc,
                                 const void* probabilities, TensorDescriptor gradients_desc,
                                 void* gradients) {
  const auto with_symbols_as_channels = [](TensorDescriptor descriptor) {
    const auto [type, rank, dims, strides] = TensorShape::of(descriptor);
    return TensorShape{
        type, 4, {dims[0], dims[2], dims[1], 1}, {strides[0], strides[2], strides[1], strides[1]}}
        .describe();
  };
  const OwnedTensor outputs = with_symbols_as_channels(probabilities_desc);
  const OwnedTensor slopes = with_symbols_as_channels(gradients_desc);
  const float one = 1;
  const float zero = 0;
  // No true slope is positive. Where one is zero, the backend writes the probability instead.
  const OwnedOpTensor least;
  check(hub::SetOpTensorDescriptor(least.get(), OpTensorOp::kMin, DataType::kFloat,
                                   NanPropagation::kPropagate));
  check(hub::OpTensor(handle, least.get(), &one, slopes.get(), gradients, &zero, outputs.get(),
                      probabilities, &zero, slopes.get(), gradients));
  return hub::SoftmaxBackward(handle, SoftmaxAlgorithm::kAccurate, SoftmaxMode::kChannel, &one,
                              outputs.get(), probabilities, slopes.get(), gradients, &zero,
                              slopes.get(), gradients);
}

}  // namespace

Status upgrade::set_ctc_loss(CtcLossDescriptor loss, DataType type) {
  require(loss != nullptr);
  require(type == DataType::kFloat, Status::kNotSupported);
  return hub::SetCTCLossDescriptor(loss, type);
}

Status upgrade::set_ctc_loss_ex(CtcLossDescriptor loss, DataType type,
                                LossNormalizationMode normalization, NanPropagation nan) {
  require(loss != nullptr);
  require(type == DataType::kFloat, Status::kNotSupported);
  if (normalization == LossNormalizationMode{}) has_asked_for_no_softmax = true;
  return hub::SetCTCLossDescriptorEx(loss, type, normalization, nan);
}

Status upgrade::ctc_loss(Handle handle, TensorDescriptor probabilities_desc,
                         const void* probabilities, const int* labels, const int* label_lengths,
                         const int* input_lengths, void* costs, TensorDescriptor gradients_desc,
                         const void* gradients, CtcLossAlgo algo, CtcLossDescriptor loss,
                         void* workspace, size_t workspace_bytes) {
  const bool is_converted = gradients != nullptr && needs_old_gradient(loss);
  check(hub::CTCLoss(handle, probabilities_desc, probabilities, labels, label_lengths,
                     input_lengths, costs, gradients_desc, gradients, algo, loss, workspace,
                     workspace_bytes));
  if (!is_converted) return Status::kSuccess;
  return pass_back_through_softmax(handle, probabilities_desc, probabilities, gradients_desc,
                                   const_cast<void*>(gradients));
}

}  // namespace cudnn_shim::cudnn
