// The calls by which a program loads modules itself. It may link them, so they are exported too.
#pragma once

#include "shim/driver/hook.h"

namespace cudnn_shim::jit {

std::span<const preload::HookRow> loader_rows();

}  // namespace cudnn_shim::jit
