// A variant's machine code for the current GPU, from the disk's cache or else from NVRTC.
#pragma once

#include "shim/kernels/plan.h"

namespace cudnn_shim::kernels {

// Throws std::runtime_error if it cannot be compiled.
std::string machine_code_of(const Variant& variant, bool is_hopper);

}  // namespace cudnn_shim::kernels
