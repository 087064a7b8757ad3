// Which builds of the common frameworks have code for a GPU.
#pragma once

#include <string>

#include "symbols/version.h"

namespace cudnn_shim::shimcheck {

// A clause that names a build of this file with code for the GPU. Empty if none is known.
std::string newer_build_of(const std::string& soname, Version capability);

// What a framework's Python code opens, or compiles against, beside this file. Empty for most.
std::string opened_beside(const std::string& soname);

}  // namespace cudnn_shim::shimcheck
