// A batch of sequences, between the older interface's descriptions and the backend's.
#pragma once

#include <optional>
#include <vector>

#include "shim/cudnn/backend/rnn/descriptor.h"
#include "shim/cudnn/hub/device_integers.h"

namespace cudnn_shim::cudnn {

using OwnedRnnData =
    Owned<RnnDataDescriptor, hub::CreateRNNDataDescriptor, hub::DestroyRNNDataDescriptor>;

struct Sequences {
  // One tensor for each time step, with a row for each sequence that is still running.
  static Sequences of_steps(int steps, const TensorDescriptor* descriptors);
  static Sequences of(RnnDataDescriptor descriptor);

  OwnedRnnData describe() const;
  int batch() const { return static_cast<int>(lengths.size()); }

  friend bool operator==(const Sequences&, const Sequences&) = default;

  DataType type{};
  RnnDataLayout layout = RnnDataLayout::kPacked;
  int steps = 0;
  int vector_size = 0;
  std::vector<int> lengths;
};

// The lengths in device memory, for backends that do not put them there themselves.
class DeviceLengths {
 public:
  DeviceLengths(Handle handle, const std::vector<int>& lengths);

  const int* get() const { return memory_ ? memory_->get() : nullptr; }

 private:
  std::optional<DeviceIntegers> memory_;
};

}  // namespace cudnn_shim::cudnn
