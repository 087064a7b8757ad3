// NVTX's names and attributes all travel as plain pointers.
#pragma once

#include "symbols/driver.h"

namespace cudnn_shim::nvtx {

using Handle = struct Object*;

enum class Status : int { kSuccess, kFailure };

const char* status_name(Status status);

// The depth of a range, where no profiler keeps count.
inline constexpr int kNotTracked = -2;

}  // namespace cudnn_shim::nvtx
