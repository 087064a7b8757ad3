// Lifts all of a file's kernels into the cache, for `warm` and `bundle`.
#pragma once

#include "capability/lifting/lifted_code.h"
#include "shimcheck/scan/binary.h"

namespace cudnn_shim::shimcheck {

struct LiftedAhead {
  std::size_t kernels = 0;
  std::size_t lifted = 0;
  std::vector<std::string> groups{};
};

// What the cache has is not lifted again. With no number of workers, it uses each core. Throws
// UsageError, also if the cache cannot hold the results.
LiftedAhead lift_ahead(const Binary& binary, Version capability, const Environment& environment,
                       int workers = 0);

}  // namespace cudnn_shim::shimcheck
