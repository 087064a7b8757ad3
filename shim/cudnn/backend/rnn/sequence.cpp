#include "shim/cudnn/backend/rnn/sequence.h"

#include <algorithm>

namespace cudnn_shim::cudnn {

Sequences Sequences::of_steps(int steps, const TensorDescriptor* descriptors) {
  require(steps > 0 && descriptors != nullptr);
  const TensorShape first = TensorShape::of(descriptors[0]);
  Sequences sequences{first.type, RnnDataLayout::kPacked, steps, first.dims[1],
                      std::vector<int>(static_cast<size_t>(first.dims[0]))};
  int running = sequences.batch();
  for (int step = 0; step < steps; ++step) {
    const TensorShape shape = TensorShape::of(descriptors[step]);
    require(shape.type == first.type && shape.dims[1] == first.dims[1] && shape.dims[0] > 0 &&
            shape.dims[0] <= running);
    // Rows with gaps would be read as if they had none.
    require(shape.is_packed() && shape.elements() == static_cast<size_t>(shape.dims[0]) *
                                                         static_cast<size_t>(shape.dims[1]));
    std::fill(sequences.lengths.begin() + shape.dims[0], sequences.lengths.begin() + running, step);
    running = shape.dims[0];
  }
  std::fill_n(sequences.lengths.begin(), running, steps);
  return sequences;
}

Sequences Sequences::of(RnnDataDescriptor descriptor) {
  Sequences s;
  int batch = 0;
  double unused_fill = 0;
  const auto read = [&] {
    return hub::GetRNNDataDescriptor(descriptor, &s.type, &s.layout, &s.steps, &batch,
                                     &s.vector_size, s.batch(),
                                     s.lengths.empty() ? nullptr : s.lengths.data(), &unused_fill);
  };
  check(read());
  s.lengths.resize(static_cast<size_t>(batch));
  check(read());
  return s;
}

OwnedRnnData Sequences::describe() const {
  OwnedRnnData data;
  check(hub::SetRNNDataDescriptor(data.get(), type, layout, steps, batch(), vector_size,
                                  lengths.data(), nullptr));
  return data;
}

DeviceLengths::DeviceLengths(Handle handle, const std::vector<int>& lengths) {
  if (loaded_backend().candidate().version < Version{8, 9, 7})
    memory_.emplace(stream_of(handle), lengths);
}

}  // namespace cudnn_shim::cudnn
