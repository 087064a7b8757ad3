#pragma once

#include <unistd.h>

#include <span>
#include <utility>

#include "support/postponed_cancellation.h"

namespace cudnn_shim {

// Owns an open file descriptor, or a negative number for none.
class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor() { close(); }

  int get() const { return descriptor_; }
  // Returns whether all was written.
  bool write(std::span<const char> bytes) const {
    return ::write(descriptor_, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  }
  void close() {
    const PostponedCancellation postponed;

    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

 private:
  int descriptor_;
};

}  // namespace cudnn_shim
