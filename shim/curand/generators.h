#pragma once

#include "generated/curand/routes.h"

namespace cudnn_shim::curand {

// Such a generator lays each call's numbers out by dimension.
bool is_quasi_random(Generator generator);

}  // namespace cudnn_shim::curand
