// The body of each kernel.
#pragma once

#include "shim/kernels/code/grid.h"
#include "shim/kernels/code/tensor_cores.h"
#include "shim/kernels/code/tiles.h"

namespace cudnn_shim::kernels::ptx {

// The forward pass or the data gradient, in this order.
void write_weight_splitting();
void write_slab_splitting(const Variant& variant);  // if that is done ahead
void write_gather(const Variant& variant);

// The filter gradient, in this order.
void write_survey();
void write_band_splitting();  // if that is done ahead
void write_filter_gradient(const Variant& variant);
void write_filter_finish(const Variant& variant);

// In double, these take the place of all but the last.
void write_weight_widening();
void write_gather_in_double(const Variant& variant);
void write_filter_gradient_in_double(const Variant& variant);

}  // namespace cudnn_shim::kernels::ptx
