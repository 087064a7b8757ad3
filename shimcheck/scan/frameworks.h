// Which builds of the common frameworks have code for a GPU.
#pragma once

#include <string>

#include "symbols/version.h"

namespace cudnn_shim::shimcheck {

// The remedy for a file whose kernels cannot run, as a clause.
std::string build_to_use(const std::string& soname, Version capability);

// What a framework's Python code opens, or compiles against, beside this file. Empty for most.
std::string opened_beside(const std::string& soname);

}  // namespace cudnn_shim::shimcheck
