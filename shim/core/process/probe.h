// Learns the GPUs without initializing the driver in the host, which would break its later forks.
#pragma once

#include "capability/gpu/machine.h"
#include "capability/search/process.h"

namespace cudnn_shim {

inline constexpr const char* kProbeDriverVariable = "SHIM_PROBE_DRIVER";

// Asks a helper process, unless the host has initialized the driver already.
Machine probe_machine_gently(const Process& process);

}  // namespace cudnn_shim
