#include "shim/hub/descriptors.h"
#include "shim/routes.h"

namespace cudnn_shim {
namespace {

// cuDNN 9 also takes two dimensions. What generations before 7 took is unknown, so they may too.
void require_old_rank(int rank) { require(kHostGeneration < 7 || rank >= 3); }

bool broadcasts(AddMode mode, int axis) {
  switch (mode) {
    case AddMode::kImage: return axis < 2;
    case AddMode::kFeatureMap: return axis < 1;
    case AddMode::kSameChannel: return axis != 1;
    case AddMode::kFullTensor: return false;
  }
  throw Failure(Status::kBadParam);
}

}  // namespace

Status upgrade::set_tensor_nd(TensorDescriptor tensor, DataType type, int rank, const int* dims,
                              const int* strides) {
  require_old_rank(rank);
  return hub::SetTensorNdDescriptor(tensor, type, rank, dims, strides);
}

Status upgrade::set_packed_tensor_nd(TensorDescriptor tensor, TensorFormat format, DataType type,
                                     int rank, const int* dims) {
  require_old_rank(rank);
  return hub::SetTensorNdDescriptorEx(tensor, format, type, rank, dims);
}

// Later generations broadcast along every dimension of 1. Here the mode says which those are.
Status upgrade::add_tensor_by_mode(Handle handle, AddMode mode, const void* alpha,
                                   TensorDescriptor b_desc, const void* b, const void* beta,
                                   TensorDescriptor y_desc, void* y) {
  TensorShape added = TensorShape::of(b_desc);
  const TensorShape target = TensorShape::of(y_desc);
  require(added.rank == target.rank);
  for (int axis = 0; axis < added.rank; ++axis) {
    if (broadcasts(mode, axis)) {
      added.dims[axis] = 1;
    } else {
      require(added.dims[axis] == target.dims[axis]);
    }
  }
  return hub::AddTensor(handle, alpha, added.describe().get(), b, beta, y_desc, y);
}

// Until generation 4 added a format, every filter was NCHW.
Status upgrade::set_filter_4d_without_format(FilterDescriptor filter, DataType type, int k, int c,
                                             int h, int w) {
  return hub::SetFilter4dDescriptor(filter, type, TensorFormat::kNchw, k, c, h, w);
}

Status upgrade::set_filter_nd_without_format(FilterDescriptor filter, DataType type, int rank,
                                             const int* dims) {
  return hub::SetFilterNdDescriptor(filter, type, TensorFormat::kNchw, rank, dims);
}

Status upgrade::get_filter_4d_without_format(FilterDescriptor filter, DataType* type, int* k,
                                             int* c, int* h, int* w) {
  TensorFormat unused{};
  return hub::GetFilter4dDescriptor(filter, type, &unused, k, c, h, w);
}

Status upgrade::get_filter_nd_without_format(FilterDescriptor filter, int rank_requested,
                                             DataType* type, int* rank, int* dims) {
  TensorFormat unused{};
  return hub::GetFilterNdDescriptor(filter, rank_requested, type, &unused, rank, dims);
}

}  // namespace cudnn_shim
