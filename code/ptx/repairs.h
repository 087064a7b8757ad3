// Mends kernels that are known to have been compiled wrongly into a program's PTX.
#pragma once

#include <string>

namespace cudnn_shim::ptx {

void repair_known_kernels(std::string& text);

}  // namespace cudnn_shim::ptx
