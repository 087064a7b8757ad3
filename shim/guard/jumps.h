// Writes jumps over the starts of functions that no thread is running.
#pragma once

#include <cstdint>
#include <span>

namespace cudnn_shim::preload {

struct Jump {
  std::uintptr_t from;
  void* to = nullptr;
  const void* argument = nullptr;  // if given, it takes the place of the first
};

// They must all start in one file. It writes all of them, or none and throws std::system_error.
void write_jumps(std::span<const Jump> jumps);

}  // namespace cudnn_shim::preload
