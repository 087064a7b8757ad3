// What a library is built for, where each of its modules must be able to run.
#pragma once

#include <set>

#include "capability/elf/device_code.h"

namespace cudnn_shim {

// The distinct lists of images that its modules have. A GPU needs one image of each list.
std::set<std::vector<DeviceImage>> kinds_of_module(const ElfFile& elf);

}  // namespace cudnn_shim
