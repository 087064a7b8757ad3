// The JIT's own use of the driver. Everything here throws DriverError.
#pragma once

#include <string>

#include "code/fat_binary.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::jit {

// These wait for their own work, and for none of the program's.
void fill_memory(void* memory, size_t size, const std::string& first_bytes);
void copy_memory(void* to, const void* from, size_t size);

// Says what is being compiled if that takes long.
void* load_module(const fat_binary::Wrapper* wrapper, const std::string& description);

}  // namespace cudnn_shim::jit
