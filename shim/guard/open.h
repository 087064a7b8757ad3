// What the two hooks of libpreload-open.so share.
#pragma once

#include "capability/gpu/machine.h"
#include "capability/search/process.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::preload {

// Asked once, without initializing the driver.
const Machine& machine();

// Where this file lies, and so the generations' folders.
Path own_folder();

// The shim of that soname that is loaded, or else ours. It is never unloaded. Throws LoadFailure.
void* open_shim(Generation generation, std::string_view part, int mode);

}  // namespace cudnn_shim::preload
