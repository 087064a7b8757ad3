// The work areas that today's solvers want, and old callers did not bring.
#pragma once

#include <vector>

#include "generated/cusolver/routes.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cusolver {

inline Stream stream_of(Dense handle) {
  Stream stream = nullptr;
  check(native::DnGetStream(handle, &stream));
  return stream;
}

// Memory on the host, for one call.
class HostWork {
 public:
  // `ask` is a function that ends in _bufferSize, and takes the two sizes after these arguments.
  template <class Ask, class... Arguments>
  HostWork(Ask ask, Dense handle, Arguments... arguments) : handle_(handle) {
    check(ask(handle, arguments..., &device_bytes_, &host_bytes_));
  }

  size_t device_bytes() const { return device_bytes_; }

  // `solve` takes the two areas and `info` after these arguments.
  template <class Solve, class... Arguments>
  Status lend(Solve solve, void* work, size_t work_bytes, int* info, Arguments... arguments) const {
    std::vector<char> memory(host_bytes_);
    const Status status =
        solve(handle_, arguments..., work, work_bytes, memory.data(), memory.size(), info);
    if (!memory.empty()) wait_for_stream(stream_of(handle_));
    return status;
  }

 private:
  Dense handle_;
  size_t device_bytes_ = 0;
  size_t host_bytes_ = 0;
};

}  // namespace cudnn_shim::cusolver
