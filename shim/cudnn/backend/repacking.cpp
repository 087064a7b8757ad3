#include "shim/cudnn/backend/repacking.h"

#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

OwnedTensor packed_like(const TensorShape& shape, TensorFormat format) {
  OwnedTensor tensor;
  check(native::SetTensorNdDescriptorEx(tensor.get(), format, shape.type, shape.rank,
                                        shape.dims.data()));
  return tensor;
}

}  // namespace

std::optional<Repacking> Repacking::of(const Convolution& original) {
  const TensorShape x = TensorShape::of(original.x);
  const TensorShape y = TensorShape::of(original.y);
  if (!is_at_most(x.type, DataType::kHalf) || x.type != y.type) return std::nullopt;
  const TensorFormat format = FilterShape::of(original.w).format;
  Repacking made(original, x.type, packed_like(x, format), packed_like(y, format));
  if (TensorShape::of(made.x_.get()).strides == x.strides &&
      TensorShape::of(made.y_.get()).strides == y.strides)
    return std::nullopt;
  return made;
}

Repacking::Repacking(const Convolution& original, DataType type, OwnedTensor x, OwnedTensor y)
    : original_(original), type_(type), x_(std::move(x)), y_(std::move(y)), packed_(original) {
  packed_.x = x_.get();
  packed_.y = y_.get();
}

Status Repacking::run_on_copies(const Operands& operands,
                                const std::function<Status(const Operands&)>& run) const {
  const size_t y_offset = aligned_size(bytes_of(x_.get()));
  const StreamScratch scratch(stream_of(original_.handle), y_offset + bytes_of(y_.get()));
  const auto copy = [this](TensorDescriptor from_desc, const void* from, TensorDescriptor to_desc,
                           void* to) {
    check(native::TransformTensor(original_.handle, Scalar(1, type_).get(), from_desc, from,
                                  Scalar(0, type_).get(), to_desc, to));
    return to;
  };
  const auto copy_x = [&](const void* x) { return copy(original_.x, x, packed_.x, scratch.at(0)); };
  const auto copy_y = [&](const void* y) {
    return copy(original_.y, y, packed_.y, scratch.at(y_offset));
  };

  // A result is copied in too, because beta blends with it.
  const Direction direction = original_.direction;
  Operands copies = operands;
  if (direction != Direction::kBackwardData) copies.first = copy_x(operands.first);
  if (direction != Direction::kForward) copies.second = copy_y(operands.second);
  if (direction == Direction::kForward) copies.result = copy_y(operands.result);
  if (direction == Direction::kBackwardData) copies.result = copy_x(operands.result);
  const Status status = run(copies);
  if (status != Status::kSuccess) return status;
  if (direction == Direction::kForward)
    copy(packed_.y, copies.result, original_.y, operands.result);
  if (direction == Direction::kBackwardData)
    copy(packed_.x, copies.result, original_.x, operands.result);
  return status;
}

}  // namespace cudnn_shim::cudnn
