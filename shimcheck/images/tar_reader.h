// Reads a tar archive, plain or compressed, with the system's libarchive.
#pragma once

#include <optional>
#include <span>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct TarEntry {
  Path path;  // absolute, without dots
  mode_t mode;
  ByteRange data;  // in the archive once it is decompressed
  std::string link;
  bool is_hard_link;
};

// Everything here throws BadFile.
class TarReader {
 public:
  enum class Form { kTar, kOneStream };

  TarReader(const BinaryFile& file, ByteRange range, Form form = Form::kTar);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;
  ~TarReader();

  std::optional<TarEntry> next();
  // Of the last entry. Empty at its end.
  std::span<const char> read();
  bool is_compressed() const;

 private:
  [[noreturn]] void fail() const;

  const BinaryFile& file_;
  ByteRange unread_;
  std::vector<char> input_;
  std::vector<char> output_;
  void* archive_;
};

}  // namespace cudnn_shim::shimcheck
