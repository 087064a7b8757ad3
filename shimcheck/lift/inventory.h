// The kernels that `shimcheck lift` finds at a path.
#pragma once

#include "capability/lifting/own_modules.h"
#include "shimcheck/scan/binary.h"
#include "support/environment.h"

namespace cudnn_shim::shimcheck {

struct OwnModule {
  Path file;
  std::string shown;  // the file, as a report names it
  // Of the image with its header, or of the whole file if that is a cubin.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_needed = false;   // it has no code that the GPU can run
  bool has_source = false;  // or else the image only tells its kernels
  std::vector<std::string> kernels{};

  // Throws BadFile.
  std::string image() const;
};

struct Inventory {
  std::vector<OwnModule> modules;
  std::size_t modules_of_nvidia = 0;  // those that may be, in the program's own files
};

// Throws BadFile or BadCubin.
Inventory inventory_of(const Binary& binary, Version capability);

// Their offsets in its GPU code, as the JIT wants them. Throws BadFile or BadCubin.
std::string list_of_own_modules(const Path& path);

// Throws UsageError, also for damaged code.
Inventory take_inventory(const std::string& path, const Environment& environment,
                         Version capability);

}  // namespace cudnn_shim::shimcheck
