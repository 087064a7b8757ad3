// A cuDNN convolution in the terms of our own kernels.
#pragma once

#include "shim/cudnn/hub/known_convolution.h"
#include "shim/kernels/kernels.h"

namespace cudnn_shim::cudnn {

// Nothing unless it is of a kind that the kernels compute.
std::optional<kernels::Shape> own_shape_of(const ConvolutionKey& key);

// Nothing unless the kernels serve it on this GPU.
std::optional<kernels::Plan> own_plan_for(
    const ConvolutionKey& key, const kernels::Room& room,
    kernels::Arithmetic arithmetic = kernels::Arithmetic::kHalves);

// Its activation, if it is well formed and one that every method can apply. Throws Failure.
std::optional<kernels::Activation> activation_of(const Epilogue& epilogue,
                                                 const ConvolutionKey& key);

// Throws Failure.
void run_own(const kernels::Kernels& kernels, const ConvolutionKey& key, Stream stream,
             const Operands& operands);

}  // namespace cudnn_shim::cudnn
