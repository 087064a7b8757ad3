// Works out what a folder needs, and changes nothing.
#pragma once

#include "capability/gpu/machine.h"
#include "shimcheck/bundle/draft.h"

namespace cudnn_shim::shimcheck {

// Throws UsageError.
BundlePlan plan_bundle(const Path& root, const Request& request, const Remains& remains,
                       const Machine& machine);

}  // namespace cudnn_shim::shimcheck
