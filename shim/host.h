// The host's side of this copy of the shim.
#pragma once

#include "support/settings.h"

namespace cudnn_shim {

// The generation that this library poses as. Each library's exports.cpp defines it.
extern const int kHostGeneration;

// Read once, on first use, which also starts the log and reports wrong settings.
const Settings& settings();

}  // namespace cudnn_shim
