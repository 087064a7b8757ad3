// A convolution, as our kernels are asked for it.
#pragma once

#include <array>

#include "shim/kernels/arguments.h"

namespace cudnn_shim::kernels {

enum class Pass { kForward, kData, kFilter };

// Halves are quicker. Doubles give the float that is nearest to the sum, and need a Hopper.
enum class Arithmetic { kHalves, kDoubles };

// Images or filters, channels, and the three axes. A flat image has a depth of one.
using Dims = std::array<int, 2 + kAxes>;

// A cross-correlation of floats. x, w and y stand for their gradients too, as the pass requires.
struct Shape {
  Pass pass;
  Dims x, w, y;
  std::array<int, kAxes> pads{}, strides{1, 1, 1}, dilations{1, 1, 1};
  int groups = 1;
  Arithmetic arithmetic = Arithmetic::kHalves;
};

// No element may lie 2^31 or more from the first.
struct View {
  float* data;
  Dims strides;
};

// The operands of one call. The factors and what follows them are as in Arguments.
struct Data {
  View x, w, y;
  float alpha = 1;
  float beta = 0;
  const float* addend = nullptr;  // the result, if this is null
  const float* bias = nullptr;
  Activation activation = Activation::kNone;
};

}  // namespace cudnn_shim::kernels
