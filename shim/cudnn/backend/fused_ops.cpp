// The two fused convolutions of generation 7 have kernels for a few architectures only. Where the
// backend refuses one, it is composed of plain calls, within the workspace that the plan asks for.
#include <algorithm>
#include <memory>
#include <optional>

#include "shim/cudnn/hub/convolution.h"
#include "shim/cudnn/hub/descriptors.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

using Constant = FusedOpsConstParamLabel;
using Variant = FusedOpsVariantParamLabel;
using OwnedReduction = Owned<ReduceTensorDescriptor, native::CreateReduceTensorDescriptor,
                             native::DestroyReduceTensorDescriptor>;

constexpr float kOne = 1;
constexpr float kZero = 0;
// Deterministic, and has the same number in both directions.
constexpr ConvolutionAlgo kAlgorithm = 1;

// A copy of one of the pack's descriptors, if it has that one.
template <class Descriptor>
std::optional<Descriptor> read_constant(FusedOpsConstParamPack pack, Constant label) {
  Descriptor copy;
  int is_null = 0;
  check(native::GetFusedOpsConstParamPackAttribute(pack, label, copy.get(), &is_null));
  return is_null != 0 ? std::nullopt : std::optional(std::move(copy));
}

template <class Descriptor>
Descriptor require_constant(FusedOpsConstParamPack pack, Constant label) {
  auto found = read_constant<Descriptor>(pack, label);
  require(found.has_value());
  return std::move(*found);
}

template <class Value = void*>
Value read_variant(FusedOpsVariantParamPack pack, Variant label) {
  Value value{};
  check(native::GetFusedOpsVariantParamPackAttribute(pack, label, &value));
  return value;
}

// activation(scale * x + bias), convolved forward with per-channel sums, or into a filter gradient.
class Composition {
 public:
  Composition(Handle handle, bool forward, FusedOpsConstParamPack pack)
      : forward_(forward),
        x_(require_constant<OwnedTensor>(pack, Constant::kXDesc)),
        w_(require_constant<OwnedFilter>(pack, forward ? Constant::kWDesc : Constant::kDwDesc)),
        y_(require_constant<OwnedTensor>(pack, forward ? Constant::kYDesc : Constant::kDyDesc)),
        settings_(require_constant<OwnedConvolution>(pack, Constant::kConvolutionDesc)),
        scale_(read_constant<OwnedTensor>(pack, Constant::kFoldedDesc)),
        activation_(read_constant<OwnedActivation>(pack, Constant::kActivationDesc)),
        sums_(forward ? read_constant<OwnedTensor>(pack, Constant::kSumsDesc) : std::nullopt),
        input_bytes_(aligned_size(bytes_of(x_.get()))) {
    // All that the fused kernels ever took.
    require(TensorShape::of(x_.get()).type == DataType::kHalf, Status::kNotSupported);
    check(native::SetOpTensorDescriptor(multiply_.get(), OpTensorOp::kMultiply, DataType::kFloat,
                                        NanPropagation::kPropagate));
    check(hub::workspace_size(convolution(handle), kAlgorithm, spare_bytes_));
    for (const ReduceTensorOp operation : {ReduceTensorOp::kAdd, ReduceTensorOp::kNorm2}) {
      size_t bytes = 0;
      if (sums_)
        check(native::GetReductionWorkspaceSize(handle, reduction(operation).get(), y_.get(),
                                                sums_->get(), &bytes));
      spare_bytes_ = std::max(spare_bytes_, bytes);
    }
  }

  size_t workspace_bytes() const { return input_bytes_ + spare_bytes_; }

  void run(Handle handle, FusedOpsVariantParamPack pack) const {
    void* const input = read_variant(pack, Variant::kWorkspace);
    require(input != nullptr &&
            read_variant<size_t>(pack, Variant::kWorkspaceBytes) >= workspace_bytes());
    void* const spare = static_cast<char*>(input) + input_bytes_;
    prepare_input(handle, pack, input);
    void* const result = read_variant(pack, forward_ ? Variant::kY : Variant::kDw);
    check(hub::convolve(convolution(handle), kAlgorithm,
                        {input, read_variant(pack, forward_ ? Variant::kW : Variant::kDy), result,
                         spare, spare_bytes_, &kOne, &kZero}));
    if (!sums_) return;
    TensorDescriptor sums = sums_->get();
    const auto reduce = [&](ReduceTensorOp operation, void* target) {
      check(native::ReduceTensor(handle, reduction(operation).get(), nullptr, 0, spare,
                                 spare_bytes_, &kOne, y_.get(), result, &kZero, sums, target));
    };
    if (void* sum = read_variant(pack, Variant::kSum)) reduce(ReduceTensorOp::kAdd, sum);
    if (void* squares = read_variant(pack, Variant::kSquares)) {
      reduce(ReduceTensorOp::kNorm2, squares);
      check(native::OpTensor(handle, multiply_.get(), &kOne, sums, squares, &kOne, sums, squares,
                             &kZero, sums, squares));
    }
  }

 private:
  static OwnedReduction reduction(ReduceTensorOp operation) {
    OwnedReduction made;
    check(native::SetReduceTensorDescriptor(made.get(), operation, DataType::kFloat,
                                            NanPropagation::kPropagate, {}, {}));
    return made;
  }

  Convolution convolution(Handle handle) const {
    return {forward_ ? Direction::kForward : Direction::kBackwardFilter,
            handle,
            x_.get(),
            w_.get(),
            settings_.get(),
            y_.get()};
  }

  void prepare_input(Handle handle, FusedOpsVariantParamPack pack, void* input) const {
    TensorDescriptor x = x_.get();
    check(native::TransformTensor(handle, &kOne, x, read_variant(pack, Variant::kX), &kZero, x,
                                  input));
    if (scale_) {
      if (const void* scale = read_variant(pack, Variant::kFoldedScale)) {
        check(native::OpTensor(handle, multiply_.get(), &kOne, x, input, &kOne, scale_->get(),
                               scale, &kZero, x, input));
      }
      if (const void* bias = read_variant(pack, Variant::kFoldedBias))
        check(native::AddTensor(handle, &kOne, scale_->get(), bias, &kOne, x, input));
    }
    if (!activation_) return;
    ActivationMode mode{};
    NanPropagation nan{};
    double ceiling = 0;
    check(native::GetActivationDescriptor(activation_->get(), &mode, &nan, &ceiling));
    if (mode != ActivationMode::kIdentity)
      check(
          native::ActivationForward(handle, activation_->get(), &kOne, x, input, &kZero, x, input));
  }

  bool forward_;
  OwnedTensor x_;
  OwnedFilter w_;
  OwnedTensor y_;
  OwnedConvolution settings_;
  std::optional<OwnedTensor> scale_;
  std::optional<OwnedActivation> activation_;
  std::optional<OwnedTensor> sums_;
  OwnedOpTensor multiply_;
  size_t input_bytes_;
  size_t spare_bytes_ = 0;
};

struct Plan {
  static Plan& of(FusedOpsPlan plan) { return required(reinterpret_cast<Plan*>(plan)); }

  FusedOps operation{};
  FusedOpsPlan native = nullptr;
  std::optional<Composition> composition;
};

}  // namespace

Status backend::create_fused_plan(FusedOpsPlan* plan, FusedOps operation) {
  require(plan != nullptr);
  auto made = std::make_unique<Plan>();
  made->operation = operation;
  check(native::CreateFusedOpsPlan(&made->native, operation));
  *plan = reinterpret_cast<FusedOpsPlan>(made.release());
  return Status::kSuccess;
}

Status backend::destroy_fused_plan(FusedOpsPlan plan) {
  const std::unique_ptr<Plan> owned(reinterpret_cast<Plan*>(plan));
  return owned != nullptr ? native::DestroyFusedOpsPlan(owned->native) : Status::kSuccess;
}

Status backend::make_fused_plan(Handle handle, FusedOpsPlan descriptor,
                                FusedOpsConstParamPack constants, size_t* workspace_bytes) {
  Plan& plan = Plan::of(descriptor);
  plan.composition.reset();
  const Status status = native::MakeFusedOpsPlan(handle, plan.native, constants, workspace_bytes);
  const bool refused = status == Status::kNotSupported || status == Status::kArchMismatch;
  if (!refused || !is_at_most(plan.operation, FusedOps::kScaleToFilterGradient)) return status;
  const bool forward = plan.operation == FusedOps::kScaleConvolveAndSum;
  required(workspace_bytes) =
      plan.composition.emplace(handle, forward, constants).workspace_bytes();
  return Status::kSuccess;
}

Status backend::execute_fused_plan(Handle handle, FusedOpsPlan descriptor,
                                   FusedOpsVariantParamPack variants) {
  const Plan& plan = Plan::of(descriptor);
  if (!plan.composition) return native::FusedOpsExecute(handle, plan.native, variants);
  plan.composition->run(handle, variants);
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cudnn
