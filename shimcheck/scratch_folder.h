#pragma once

#include <optional>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

// A temporary folder that is removed with it, or with the process however that ends.
class ScratchFolder {
 public:
  // Throws BadFile, about whatever was to go into it.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
  std::optional<FileDescriptor> to_janitor_;
  pid_t janitor_ = 0;
};

}  // namespace cudnn_shim::shimcheck
