// A launcher cannot see what an interpreter will import, so such a quirk is met when it is opened.
#pragma once

#include <functional>

#include "capability/elf/binary_file.h"
#include "capability/gpu/machine.h"

namespace cudnn_shim {

// Whether a quirk shows this plug-in an older GPU, and the code of its kernels that would run on
// every GPU here is no newer than that. The machine is asked for only if a quirk knows the file.
bool needs_quirks_mask(const Path& plugin, const std::function<const Machine&()>& machine);

}  // namespace cudnn_shim
