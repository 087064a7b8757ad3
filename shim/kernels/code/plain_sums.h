// The plain sums in double that stand behind the quick ones, and what is added to either.
#pragma once

#include "shim/kernels/code/grid.h"

namespace cudnn_shim::kernels::ptx {

// A whole warp works on one sum.
Float plain_gather(const Int& pixel, const Int& output_lane);
Float plain_filter_gradient(const Int& input_lane, const Int& output_lane, const Int& tap);

// Calls `visit` with the whole warp and the number of a lane that wants it, until none does.
void for_each_wish(const std::function<Bool()>& wants,
                   const std::function<void(const Int&)>& visit);

// A beta of zero ignores even NaN.
Bool has_addend();
// alpha * sum + beta * addend, for a result that exists.
Float blended(const Float& sum, const Int& offset);

}  // namespace cudnn_shim::kernels::ptx
