// Bounds-checked reads of a file that may be truncated or hostile.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/file_descriptor.h"

namespace cudnn_shim {

using Path = std::filesystem::path;

// what() completes a sentence that starts with the file's name.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// GPU code in a file of its own, or a program for another system.
struct ForeignFile : BadFile {
  ForeignFile() : BadFile("is built for another kind of processor") {}
};

// Reads with pread: a mapping would raise SIGBUS in the host if the file shrank.
class BinaryFile {
 public:
  // Far above any table in a real library.
  static constexpr std::uint64_t kLargestRead = 256U << 20U;

  explicit BinaryFile(const Path& path);

  std::uint64_t size() const { return size_; }
  bool holds(std::uint64_t offset, std::uint64_t bytes) const {
    return offset <= size_ && bytes <= size_ - offset;
  }

  template <class T>
  T read(std::uint64_t offset) const {
    T value{};
    require(offset, sizeof(T));
    read_into(&value, offset, sizeof(T));
    return value;
  }

  template <class T>
  std::vector<T> read_array(std::uint64_t offset, std::uint64_t bytes) const {
    require(offset, bytes);
    std::vector<T> values(bytes / sizeof(T));
    read_into(values.data(), offset, values.size() * sizeof(T));
    return values;
  }

  std::string read_bytes(std::uint64_t offset, std::uint64_t bytes) const;
  // The file must hold them.
  void read_into(void* target, std::uint64_t offset, std::uint64_t bytes) const;

 private:
  static constexpr std::uint64_t kBlockSize = 2048;

  struct Block {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  void require(std::uint64_t offset, std::uint64_t bytes) const;
  void read_exactly(void* target, std::uint64_t offset, std::uint64_t bytes) const;

  mutable std::array<Block, 2> blocks_;  // the last used is first
  FileDescriptor descriptor_;
  std::uint64_t size_ = 0;
};

inline constexpr std::uint64_t kLongestName = 16384;

// The NUL-terminated text at an offset of a string table, cut at kLongestName; empty when the
// offset is outside it.
std::string_view text_at(const std::string& table, std::uint64_t offset);

// Whether both paths lead to one existing file.
bool same_file(const Path& a, const Path& b);

bool is_writable_by_all(const Path& path);

bool is_on_noexec_mount(const Path& path);
inline constexpr const char* kNoexecFault =
    "is on a file system that is mounted noexec, from which no code can be loaded";

// The start of a text file, up to a megabyte; empty if it cannot be read.
std::string start_of_text(const Path& file);

// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> names_in(const Path& folder, std::string_view prefix = "");

}  // namespace cudnn_shim
