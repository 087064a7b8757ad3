// What an image of a fat binary holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cudnn_shim::fat_binary {

// The bytes of the image whose header starts here, decompressed. Nothing if they are damaged, or
// more than `most_bytes`. The walker must have found the image.
std::optional<std::string> payload_of(const char* image, std::uint64_t most_bytes);

}  // namespace cudnn_shim::fat_binary
