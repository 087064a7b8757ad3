// Turns the kernels' text into machine code, with an NVRTC that knows the GPU.
#pragma once

#include "shim/kernels/plan.h"
#include "symbols/version.h"

namespace cudnn_shim::kernels {

// The variant's macros, and then its file with all that this needs.
std::string source_of(const Variant& variant);

// As in sm_86.
std::string architecture_of(Version capability, bool is_hopper);

// `nvrtc` is the loaded library. Throws std::runtime_error, with the compiler's own words.
std::string compile(void* nvrtc, const std::string& source, const std::string& architecture);

}  // namespace cudnn_shim::kernels
