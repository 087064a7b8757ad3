// Turns a kernel's machine code into PTX, or refuses. It touches no file and starts no program.
#pragma once

#include "lift/listing.h"
#include "lift/refusal.h"
#include "lift/source_module.h"

namespace cudnn_shim::lift {

// In their order.
std::vector<std::string> names_of_passes();

// The listing must hold the kernel's code, decoded. With the name of a pass, the text is the
// kernel after that one, for reading. Throws Refusal or BadCubin.
std::string lift_kernel(const SourceModule& module, std::uint32_t symbol, const Listing& listing,
                        std::string_view last_pass = {});

// For the compiler of that PTX. The largest kernels would take it minutes at its usual level.
int optimization_level_for(std::string_view ptx);

}  // namespace cudnn_shim::lift
