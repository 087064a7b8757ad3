// The input of a complex-to-real transform, which is one half of a symmetric spectrum.
#pragma once

#include <array>

#include "shim/gpu/driver.h"
#include "symbols/cufft/types.h"

namespace cudnn_shim::cufft {

struct Spectrum {
  // Of the real result, slowest first. A transform of lower rank starts with ones.
  std::array<int64_t, 3> lengths{1, 1, 1};
  // In complex numbers.
  std::array<int64_t, 3> strides{};
  int64_t distance = 0;
  int64_t batch = 1;
  int real_type = data_type::kFloat;

  int64_t number_bytes() const;
  // From the first number to the end of the last.
  int64_t used_bytes() const;
  // With the padding that the plan says follows them.
  int64_t padded_bytes() const;
};

// Some numbers of a spectrum are each other's conjugates, or their own. Up to 10.0 cuFFT ignored
// what broke that symmetry, as FFTW and NumPy do. Later kernels let it into the result at some
// sizes. This takes it out beforehand. Throws Failure.
void symmetrize(const Spectrum& spectrum, void* numbers, Stream stream);

}  // namespace cudnn_shim::cufft
