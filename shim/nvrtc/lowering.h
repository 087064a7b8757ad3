// An old NVRTC rejects the architecture of a newer GPU. It is given a virtual one that it
// knows instead, and the driver compiles the resulting PTX for the GPU.
#pragma once

#include <string_view>

#include "shim/inject/call.h"

namespace cudnn_shim::nvrtc {

// Null for a function that needs none.
preload::Handler handler_for(std::string_view name);

}  // namespace cudnn_shim::nvrtc
