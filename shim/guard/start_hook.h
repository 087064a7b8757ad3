// What is done with a file that may hold GPU code, before its constructors run.
#pragma once

#include <link.h>

namespace cudnn_shim::preload {

using FileCheck = void(const char* path, const link_map* object) noexcept;

// Several of our libraries have the hook, and only the first one's is called. Each exports one of
// these.
extern "C" [[gnu::visibility("default")]] FileCheck cudnn_shim_check_mask;
extern "C" [[gnu::visibility("default")]] FileCheck cudnn_shim_check_libraries;
extern "C" [[gnu::visibility("default")]] FileCheck cudnn_shim_check_kernels;

// The small library that is in every process loads the others here. They do nothing.
void wake_guard(const char* path);

}  // namespace cudnn_shim::preload
