// How long one round of a plan takes on a Hopper. The numbers in it were fitted to measurements.
#pragma once

#include "shim/kernels/plan.h"

namespace cudnn_shim::kernels {

double microseconds_of_gather(const Arguments& arguments, const Variant& variant,
                              const Target& target);
double microseconds_of_filter_gradient(const Arguments& arguments, const Variant& variant,
                                       const Target& target);

}  // namespace cudnn_shim::kernels
