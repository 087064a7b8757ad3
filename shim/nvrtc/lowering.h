// An old NVRTC rejects the architecture of a newer GPU. It is given a virtual one that it
// knows instead, and the driver compiles the resulting PTX for the GPU.
#pragma once

#include "shim/driver/hook.h"

namespace cudnn_shim::nvrtc {

std::span<const preload::HookRow> hook_rows();

}  // namespace cudnn_shim::nvrtc
