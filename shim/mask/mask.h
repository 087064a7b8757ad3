// Decides which compute capability a piece of code is shown.
#pragma once

#include "capability/elf/binary_file.h"
#include "symbols/version.h"

namespace cudnn_shim::preload {

// NVIDIA's libraries and our own choose kernels and backends by the capability.
bool must_see_truth(const Path& caller);

// What the code at this address is told of a GPU. It never throws.
Version capability_shown_to(const void* return_address, Version truth);

}  // namespace cudnn_shim::preload
