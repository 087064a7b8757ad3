// PTX that is marked for one GPU, when a program loads it by itself.
#pragma once

#include <functional>

#include "shim/jit/calls.h"

namespace cudnn_shim::jit {

// `code` is what the driver has refused, and `load` hands it another image. Returns whether
// `module` is loaded now.
bool load_retargeted(ModuleHandle* module, const char* code, const void* caller,
                     const std::function<int(const char*)>& load);

}  // namespace cudnn_shim::jit
