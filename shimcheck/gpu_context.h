// Starting a GPU in a child process.
#pragma once

#include "symbols/driver.h"

namespace cudnn_shim::shimcheck {

// These throw std::runtime_error.
void check_driver(int result, const char* doing);
// The driver, with that GPU's context current.
Driver open_gpu(int ordinal);

}  // namespace cudnn_shim::shimcheck
