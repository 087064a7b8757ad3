// Where our kernels are chosen without being timed.
#pragma once

#include <span>

#include "shim/cudnn/backend/speed/own_method.h"

namespace cudnn_shim::cudnn {

// Below this, the launches of our kernels alone outlast the backend's whole call.
inline constexpr double kLeastMultiplicationsOfOwn = 1e8;

// Halves only if, on any data, they err no more than one of `rivals` does. Those are the algorithms
// that the program could have had in their place.
kernels::Arithmetic arithmetic_beside(const ConvolutionKey& key, std::span<const AlgoPerf> rivals);

// Nothing unless they are expected to be quicker than the backend's algorithms within the limit. A
// transform may still be.
std::optional<kernels::Plan> quicker_plan_for(const ConvolutionKey& key, const kernels::Room& room,
                                              kernels::Arithmetic arithmetic);

bool is_quicker_transform(const ConvolutionKey& key, const AlgoPerf& rival, bool is_preferred,
                          const kernels::Plan& plan);

}  // namespace cudnn_shim::cudnn
