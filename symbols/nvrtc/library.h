#pragma once

#include "symbols/catalogue.h"

namespace cudnn_shim::nvrtc {

extern const Library kLibrary;

}  // namespace cudnn_shim::nvrtc
