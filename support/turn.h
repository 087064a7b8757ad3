// Lets processes that need the same result work it out one after the other, so that all but the
// first find it in a cache.
#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>

#include "support/file_descriptor.h"

namespace cudnn_shim {

// It only saves time, so whoever cannot have a turn goes on without one.
class Turn {
 public:
  // Another process may be stopped, or be waiting for this one.
  static constexpr std::chrono::seconds kLongestWait{30};

  Turn(const std::filesystem::path& cache, std::string_view work);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  bool set_lock(short kind) const;

  FileDescriptor file_;
  off_t byte_;
};

}  // namespace cudnn_shim
