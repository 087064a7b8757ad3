// A program binds a texture reference once, so the kernels that use such must be loaded together.
#pragma once

#include "lift/source_module.h"

namespace cudnn_shim::lift {

// The symbols of the kernels that use a texture or surface reference. Throws BadCubin.
std::vector<std::uint32_t> kernels_with_references(const SourceModule& module);

// One module of these lifted kernels, and of all references that their source declares.
std::string joined(const SourceModule& module, const std::vector<std::string>& kernels);

}  // namespace cudnn_shim::lift
