// The settings, for a file of ours that poses as no library.
#pragma once

#include "support/settings.h"

namespace cudnn_shim::preload {

// Read on first use. Wrong settings are left for the shims to report.
const Settings& settings();

}  // namespace cudnn_shim::preload
