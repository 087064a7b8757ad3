// A GPU's memory, as far as a check needs it. It is all released when the child ends.
#pragma once

#include <random>

#include "reference/array.h"

namespace cudnn_shim::shimcheck {

struct DeviceArray {
  reference::Layout layout;
  void* data;
  reference::Array values;  // as they were uploaded
};

// Everything here throws std::runtime_error.
class Device {
 public:
  explicit Device(int ordinal);

  const Driver& driver() const { return driver_; }
  void* allocate(std::size_t bytes) const;
  void* upload(const void* bytes, std::size_t size) const;
  DeviceArray random(const reference::Dims& dims,
                     reference::DataType type = reference::DataType::kFloat);
  reference::Array read(const DeviceArray& array) const;

 private:
  Driver driver_;
  std::mt19937 random_{1};
};

}  // namespace cudnn_shim::shimcheck
