// A library that a program loads itself, by cuLibraryLoadData or cuLibraryLoadFromFile. The driver
// takes one without code for the GPU and fails later, so we judge it first.
#pragma once

#include "shim/driver/hook.h"

namespace cudnn_shim::jit {

std::span<const preload::HookRow> library_rows();

}  // namespace cudnn_shim::jit
