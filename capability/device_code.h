// The GPU code inside a library: which architectures it was compiled for, and where that runs.
#pragma once

#include <string>
#include <vector>

#include "capability/elf_file.h"
#include "support/version.h"

namespace cudnn_shim {

struct DeviceImage {
  enum class Kind { kMachineCode, kPtx };
  // The suffixes of sm_90a and sm_100f.
  enum class Scope { kPlain, kExact, kFamily };

  Kind kind = Kind::kMachineCode;
  Version architecture;
  Scope scope = Scope::kPlain;

  bool runs_on(Version capability) const;
  std::string text() const;  // "9.0a"

  friend auto operator<=>(const DeviceImage&, const DeviceImage&) = default;
};

// The images of each fat binary module, for the first `most` modules.
std::vector<std::vector<DeviceImage>> read_modules(const ElfFile& library, std::size_t most);

// The images that the library is really built for. Libraries also carry the odd module for a GPU
// that they do not support, so an image must be in a fair share of a sample of the modules.
std::vector<DeviceImage> common_images(const ElfFile& library);

}  // namespace cudnn_shim
