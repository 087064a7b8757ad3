// Reads zip archives, of which jars are a kind. Everything here throws BadFile.
#pragma once

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

struct ZipEntry {
  std::string name;
  std::uint16_t method;
  std::uint64_t offset;  // of its own header
  std::uint32_t packed_size;
  std::uint32_t size;
};

std::vector<ZipEntry> zip_entries(const BinaryFile& archive);

// It writes no more than the entry's stated size.
void unzip(const BinaryFile& archive, const ZipEntry& entry, const Path& target);

}  // namespace cudnn_shim::shimcheck
