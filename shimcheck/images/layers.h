// Lays the layers of an image over each other.
#pragma once

#include "shimcheck/images/tar_reader.h"

namespace cudnn_shim::shimcheck {

inline constexpr std::uint64_t kMostImageBytes = std::uint64_t{128} << 30U;
inline constexpr std::uint64_t kMostImageFiles = 4'000'000;

// Throws BadFile if they are past the limits.
void require_within_limits(std::uint64_t bytes, std::uint64_t files);

// Into the empty folder. Of a large file that can hold no library, only the start is kept. Throws
// UsageError.
void unpack_layers(const BinaryFile& archive, const std::vector<ByteRange>& layers,
                   const Path& root);

}  // namespace cudnn_shim::shimcheck
