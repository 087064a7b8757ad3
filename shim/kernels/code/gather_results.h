// Turns a gather's sums into results.
#pragma once

#include "shim/kernels/code/tensor_cores.h"

namespace cudnn_shim::kernels::ptx {

struct TileSums {
  Totals totals;
  // Of the inputs' scales, for each of the thread's rows.
  Variable<Float> largest_scales[2]{Variable<Float>(0.0F), Variable<Float>(0.0F)};
  Variable<Int> signs{0};
};

// `first_pixel` is the thread's own, and `first_lane` the tile's.
void write_results(const Variant& variant, const TileSums& sums, const Int& first_pixel,
                   const Int& first_lane);

}  // namespace cudnn_shim::kernels::ptx
