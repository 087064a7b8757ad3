// What is known about each convolution algorithm, whichever library runs it.
#pragma once

#include "shim/cudnn/hub/convolution.h"
#include "shim/cudnn/hub/descriptors.h"

namespace cudnn_shim::cudnn {

int algorithm_count(Direction direction);
bool is_deterministic(Direction direction, ConvolutionAlgo algo);

// Whether it is an FFT or a Winograd.
bool is_transform(Direction direction, ConvolutionAlgo algo);

bool is_fft(Direction direction, ConvolutionAlgo algo);

// As a matrix product would do them.
double multiplications_in(const TensorShape& y, const FilterShape& w);

// False only where no release ran this algorithm, so that such a request stays an error.
bool was_ever_supported(const Convolution& convolution, ConvolutionAlgo algo);

// Non-fused Winograd on 5x5 filters loses three digits. A host is never offered it.
bool is_inaccurate(const Convolution& convolution, ConvolutionAlgo algo);

// Whether the loaded backend is known to get this wrong with a success status, as it is set up.
bool is_miscomputed(const Convolution& convolution);

}  // namespace cudnn_shim::cudnn
