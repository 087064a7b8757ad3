// Where our kernels are chosen without being timed.
#pragma once

#include "shim/cudnn/backend/speed/own_method.h"

namespace cudnn_shim::cudnn {

// Below this, the launches of our kernels alone outlast the backend's whole call.
inline constexpr double kLeastMultiplicationsOfOwn = 1e8;

// Nothing unless they are known to be as accurate as the backend here, and expected to be quicker
// than its algorithms within the limit. An FFT may still be.
std::optional<kernels::Plan> trusted_plan_for(const ConvolutionKey& key, const kernels::Room& room);

bool is_quicker_fft(const ConvolutionKey& key, const AlgoPerf& rival, const kernels::Plan& plan);

}  // namespace cudnn_shim::cudnn
