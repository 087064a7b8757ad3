#include "code/payload.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "code/fat_binary.h"

namespace cudnn_shim::fat_binary {

std::optional<std::string> payload_of(const char* image, std::uint64_t most_bytes) {
  ImageHeader start;
  std::memcpy(&start, image, sizeof(start));
  const char* payload = image + start.header_size;
  if ((start.flags & (kLz4Flag | kZstdFlag)) == 0) {
    if (start.payload_size > most_bytes) return std::nullopt;
    return std::string(payload, start.payload_size);
  }
  LongImageHeader header;
  if (start.header_size < sizeof(header)) return std::nullopt;
  std::memcpy(&header, image, sizeof(header));
  if (header.plain_size > std::min<std::uint64_t>(most_bytes, LZ4_MAX_INPUT_SIZE) ||
      header.compressed_size > header.payload_size)
    return std::nullopt;
  std::string bytes(header.plain_size, '\0');
  const std::size_t size =
      (header.flags & kZstdFlag) != 0
          ? ZSTD_decompress(bytes.data(), bytes.size(), payload, header.compressed_size)
          : static_cast<std::size_t>(LZ4_decompress_safe(payload, bytes.data(),
                                                         static_cast<int>(header.compressed_size),
                                                         static_cast<int>(bytes.size())));
  if (size != bytes.size()) return std::nullopt;
  return bytes;
}

}  // namespace cudnn_shim::fat_binary
