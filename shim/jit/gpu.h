// The JIT's own use of the driver. Everything here throws DriverError.
#pragma once

#include <functional>
#include <string>
#include <thread>

#include "shim/gpu/driver.h"

namespace cudnn_shim::jit {

// These wait for their own work, and for none of the program's.
void fill_memory(void* memory, size_t size, const std::string& first_bytes);
void copy_memory(void* to, const void* from, size_t size);

// Stores the address in that variable of the module, if it has one.
void point_at(const void* memory, void* module, const std::string& variable);

// Says what is being compiled if that takes long. `load` returns the driver's result.
void* load_module(const std::string& description, const std::function<int(void**)>& load);

// It takes none of the program's signals. The body must be dispensable, as there may be no thread.
std::jthread quiet_thread(std::function<void(const std::stop_token&)> body);

// Says it after five seconds, unless the thread has been destroyed by then.
std::jthread say_unless_stopped(std::string message);

}  // namespace cudnn_shim::jit
