#include <algorithm>

#include "shim/cudnn/hub/descriptors.h"
#include "shim/cudnn/hub/precision.h"
#include "shim/cudnn/upgrade/host_release.h"
#include "support/log.h"

namespace cudnn_shim::cudnn {
namespace {

// The hub takes a null handle, for the setter that has none.
Status set(Handle handle, RnnDescriptor rnn, int hidden_size, int layers, DropoutDescriptor dropout,
           RnnInputMode input_mode, RnnDirection direction, RnnCell cell, RnnAlgo algo,
           DataType compute_type) {
  check(hub::SetRNNDescriptor_v6(handle, rnn, hidden_size, layers, dropout, input_mode, direction,
                                 cell, algo, compute_type));
  if (kHostGeneration < 8) hub::use_old_precision(rnn, settings().math);
  return Status::kSuccess;
}

// Before 7.1 a piece of the weights was a column, and hosts take its size from the first dimension.
Status describe_as_of_old(FilterDescriptor piece) {
  if (!expects_rnn_weights_as_columns()) return Status::kSuccess;
  const FilterShape shape = FilterShape::of(piece);
  if (shape.rank != 3) return Status::kSuccess;  // the network has no such piece
  const int column[] = {shape.dims[0] * shape.dims[1] * shape.dims[2], 1, 1};
  return hub::SetFilterNdDescriptor(piece, shape.type, shape.format, 3, column);
}

// The release candidate 5.0.4 has one more argument in its setter, so its count of layers arrives
// in the place of the dropout descriptor. All its other RNN calls differ too.
void refuse_release_candidate(DropoutDescriptor dropout) {
  constexpr std::uintptr_t kLowestAddress = 4096;
  if (dropout == nullptr || reinterpret_cast<std::uintptr_t>(dropout) >= kLowestAddress) return;
  log::say_once(log::Level::kError,
                "the program calls cudnnSetRNNDescriptor as the release candidate cuDNN 5.0.4 "
                "declared it, whose RNN calls are not served; rebuild it with 5.0.5 or later");
  throw Failure(Fault::kNotSupported);
}

}  // namespace

Status upgrade::locate_rnn_matrix(Handle handle, RnnDescriptor rnn, int layer, TensorDescriptor x,
                                  FilterDescriptor weights_desc, const void* weights, int id,
                                  FilterDescriptor piece, void** address) {
  check(hub::GetRNNLinLayerMatrixParams(handle, rnn, layer, x, weights_desc, weights, id, piece,
                                        address));
  return describe_as_of_old(piece);
}

Status upgrade::locate_rnn_bias(Handle handle, RnnDescriptor rnn, int layer, TensorDescriptor x,
                                FilterDescriptor weights_desc, const void* weights, int id,
                                FilterDescriptor piece, void** address) {
  check(hub::GetRNNLinLayerBiasParams(handle, rnn, layer, x, weights_desc, weights, id, piece,
                                      address));
  return describe_as_of_old(piece);
}

Status upgrade::set_rnn(Handle handle, RnnDescriptor rnn, int hidden_size, int layers,
                        DropoutDescriptor dropout, RnnInputMode input_mode, RnnDirection direction,
                        RnnCell cell, RnnAlgo algo, DataType compute_type) {
  require(handle != nullptr &&
          (kHostGeneration >= 8 || is_at_most(algo, RnnAlgo::kPersistDynamic)));
  return set(handle, rnn, hidden_size, layers, dropout, input_mode, direction, cell, algo,
             compute_type);
}

Status upgrade::set_rnn_without_algorithm(RnnDescriptor rnn, int hidden_size, int layers,
                                          DropoutDescriptor dropout, RnnInputMode input_mode,
                                          RnnDirection direction, RnnCell cell,
                                          DataType compute_type) {
  if (kHostGeneration == 5) refuse_release_candidate(dropout);
  return set(nullptr, rnn, hidden_size, layers, dropout, input_mode, direction, cell,
             RnnAlgo::kStandard, compute_type);
}

Status upgrade::set_rnn_data(RnnDataDescriptor data, DataType type, RnnDataLayout layout, int steps,
                             int batch, int vector_size, const int* lengths, void* fill) {
  require(data != nullptr);
  require(type <= DataType::kHalf || type > DataType::kInt8x32, Status::kNotSupported);
  // Later generations allow empty sequences.
  require(lengths != nullptr && batch > 0 &&
          std::all_of(lengths, lengths + batch, [](int length) { return length > 0; }));
  return hub::SetRNNDataDescriptor(data, type, layout, steps, batch, vector_size, lengths, fill);
}

Status upgrade::set_rnn_math(RnnDescriptor rnn, MathType math) {
  require(is_at_most(math, MathType::kTensorOpAllowConversion));
  return hub::SetRNNMatrixMathType(rnn, math);
}

}  // namespace cudnn_shim::cudnn
