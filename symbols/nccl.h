// The facts of NCCL's interface that our stand-in needs.
#pragma once

#include <string_view>

namespace cudnn_shim::nccl {

inline constexpr std::string_view kSoname = "libnccl.so.2";

inline constexpr std::string_view kOneRankOnly =
    "It serves one rank only. For more, install a real NCCL with `shimcheck fetch --nccl`. A "
    "program built with NCCL 1 needs another way for GPUs to communicate, such as PyTorch's gloo";

// Groups came with NCCL 2, and its code for making a communicator brings theirs into every file.
inline constexpr std::string_view kSignOfSecond = "ncclGroupEnd";

// As NCCL 2 numbers them.
enum class Status : int { kSuccess, kCudaError, kSystemError, kInvalidArgument = 4, kInvalidUsage };

// NCCL 1 has the same first three.
namespace first {
inline constexpr int kUnsupportedDeviceCount = 6;
inline constexpr int kInvalidArgument = 12;
}  // namespace first

struct UniqueId {
  char bytes[128];
};

// The reductions are sum, product, maximum, minimum and average. A program makes any others.
inline constexpr int kAverage = 4;
inline constexpr int kNoColor = -1;

}  // namespace cudnn_shim::nccl
