// Which of the installed NVRTCs compiles the kernels.
#pragma once

#include <string>
#include <vector>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::kernels {

// Those whose code a driver for that major version of CUDA can load, the latest major first.
std::vector<Path> installed_nvrtcs(int driver_major);

// One name stands for many releases, and an early one does not know a later GPU. Throws
// std::runtime_error if none can compile the source.
std::string compile_with_first_able(const std::vector<Path>& compilers, const std::string& source,
                                    const std::string& architecture);

}  // namespace cudnn_shim::kernels
