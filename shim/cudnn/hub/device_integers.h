// A copy of the host's integers in device memory, for the work that one call puts on a stream.
#pragma once

#include <algorithm>
#include <span>

#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {

class DeviceIntegers {
 public:
  // A fill for each run of equal values. Unlike a copy, it neither waits for the stream nor reads
  // host memory after the call has returned.
  DeviceIntegers(Stream stream, std::span<const int> values)
      : memory_(stream, values.size_bytes()) {
    for (auto run = values.begin(); run != values.end();) {
      const auto end = std::find_if(run, values.end(), [run](int value) { return value != *run; });
      memory_.fill_words(static_cast<size_t>(run - values.begin()), static_cast<size_t>(end - run),
                         static_cast<unsigned>(*run));
      run = end;
    }
  }

  const int* get() const { return static_cast<const int*>(memory_.at(0)); }

 private:
  StreamScratch memory_;
};

}  // namespace cudnn_shim::cudnn
