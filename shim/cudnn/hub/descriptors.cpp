#include "shim/cudnn/hub/descriptors.h"

#include <climits>

namespace cudnn_shim::cudnn {

size_t bytes_of(TensorDescriptor tensor) {
  size_t bytes = 0;
  check(hub::GetTensorSizeInBytes(tensor, &bytes));
  return bytes;
}

size_t bytes_of(FilterDescriptor filter) {
  size_t bytes = 0;
  check(hub::GetFilterSizeInBytes(filter, &bytes));
  return bytes;
}

TensorShape TensorShape::of(TensorDescriptor descriptor) {
  TensorShape shape;
  check(hub::GetTensorNdDescriptor(descriptor, kMaxRank, &shape.type, &shape.rank,
                                   shape.dims.data(), shape.strides.data()));
  return shape;
}

TensorShape TensorShape::packed(DataType type, int rank, const Dimensions& dims) {
  TensorShape shape{type, rank, dims, {}};
  size_t stride = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    require(stride <= INT_MAX, Status::kNotSupported);
    shape.strides[axis] = static_cast<int>(stride);
    stride *= static_cast<size_t>(dims[axis]);
  }
  return shape;
}

OwnedTensor TensorShape::describe() const {
  OwnedTensor tensor;
  check(hub::SetTensorNdDescriptor(tensor.get(), type, rank, dims.data(), strides.data()));
  return tensor;
}

size_t TensorShape::elements() const {
  size_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= static_cast<size_t>(dims[axis]);
  return count;
}

bool TensorShape::is_packed() const {
  const Dimensions expected = packed(type, rank, dims).strides;
  for (int axis = 0; axis < rank; ++axis) {
    if (dims[axis] > 1 && strides[axis] != expected[axis]) return false;
  }
  return true;
}

FilterShape FilterShape::of(FilterDescriptor descriptor) {
  FilterShape shape;
  check(native::GetFilterNdDescriptor(descriptor, kMaxRank, &shape.type, &shape.format, &shape.rank,
                                      shape.dims.data()));
  return shape;
}

ConvolutionSettings ConvolutionSettings::of(ConvolutionDescriptor descriptor) {
  ConvolutionSettings s;
  check(hub::GetConvolutionNdDescriptor(descriptor, kMaxRank - 2, &s.rank, s.pads.data(),
                                        s.strides.data(), s.dilations.data(), &s.mode,
                                        &s.compute_type));
  check(hub::GetConvolutionMathType(descriptor, &s.math));
  check(hub::GetConvolutionGroupCount(descriptor, &s.groups));
  check(hub::GetConvolutionReorderType(descriptor, &s.reorder));
  return s;
}

OwnedConvolution ConvolutionSettings::describe() const {
  OwnedConvolution made;
  check(hub::SetConvolutionNdDescriptor(made.get(), rank, pads.data(), strides.data(),
                                        dilations.data(), mode, compute_type));
  check(hub::SetConvolutionMathType(made.get(), math));
  check(hub::SetConvolutionGroupCount(made.get(), groups));
  check(hub::SetConvolutionReorderType(made.get(), reorder));
  return made;
}

}  // namespace cudnn_shim::cudnn
