#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <string>

#include "support/file_descriptor.h"

namespace cudnn_shim {

// A file without a name or a disk, so nothing is left behind however we end.
class MemoryFile {
 public:
  int descriptor() const { return file_.get(); }

  // Returns whether it did.
  bool write(std::string_view bytes) const {
    return pwrite(file_.get(), bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size());
  }

  std::string read() const {
    std::string bytes(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0), '\0');
    bytes.resize(std::max<ssize_t>(pread(file_.get(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  // glibc 2.17 has no memfd_create. The flag closes it at an exec.
  FileDescriptor file_{static_cast<int>(syscall(SYS_memfd_create, "cudnn-shim", 1))};
};

}  // namespace cudnn_shim
