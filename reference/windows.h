// Convolution and max pooling on the CPU, in any number of dimensions.
#pragma once

#include "reference/array.h"

namespace cudnn_shim::reference {

struct Window {
  Dims pads;
  Dims strides;
  Dims dilations;
  int groups = 1;
  bool flipped = false;  // a true convolution, not a cross-correlation
};

Dims output_dims(const Dims& x, const Dims& w, const Window& window);

Array convolve(const Array& x, const Array& w, const Window& window);
Array data_gradient(const Dims& x, const Array& w, const Array& dy, const Window& window);
Array filter_gradient(const Array& x, const Dims& w, const Array& dy, const Window& window);

// For each element of the output, the index of the input element that it takes.
std::vector<size_t> max_pooling_winners(const Array& x, const Dims& y, const Dims& size,
                                        const Window& window);

}  // namespace cudnn_shim::reference
