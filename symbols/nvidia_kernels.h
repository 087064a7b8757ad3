// How the kernels of NVIDIA's libraries are named.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cudnn_shim {

enum class Maker : std::uint8_t {
  kProgram,
  kNvidiaFromSource,  // the program's build has compiled it, for the program's GPUs
  kNvidia,
};

// `linked` holds the stems of the libraries that are known to be linked into the kernel's file.
Maker maker_of_kernel(std::string_view name, std::span<const std::string_view> linked);

}  // namespace cudnn_shim
