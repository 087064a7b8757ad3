#pragma once

#include "symbols/catalogue.h"

namespace cudnn_shim::nvtx {

extern const Library kLibrary;

}  // namespace cudnn_shim::nvtx
