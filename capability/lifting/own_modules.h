// Tells a program's own modules from those of NVIDIA's libraries that were linked into its file.
// Only the former may be disassembled. This goes by names and headers, and reads no instruction.
#pragma once

#include <string>
#include <vector>

#include "capability/lifting/sources.h"
#include "capability/startup/static_copies.h"

namespace cudnn_shim {

struct NamedModule {
  std::vector<DeviceImage> images;
  std::vector<std::string> kernels;
};

// For each of one file's modules, in their order. Where it is in doubt, a module is not.
std::vector<bool> which_are_own(const std::vector<NamedModule>& modules,
                                const std::vector<StaticCopy>& copies);

}  // namespace cudnn_shim
