// Why a kernel is not lifted. The lifter never guesses: what it does not know, it refuses.
#pragma once

#include <stdexcept>
#include <string>

namespace cudnn_shim::lift {

// what() is the reason. It names no register or address, so that like refusals can be counted.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& reason, std::string instruction = {})
      : std::runtime_error(reason), place(std::move(instruction)) {}

  std::string place;  // "0x1a0: SHFL.IDX PT, R9, R11, RZ, 0x1f"; empty if it is the whole kernel
};

inline void require(bool condition, const char* reason) {
  if (!condition) throw Refusal(reason);
}

}  // namespace cudnn_shim::lift
