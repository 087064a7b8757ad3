// Lays a convolution of one group on the grid.
#pragma once

#include <cstdint>
#include <optional>

#include "shim/kernels/shape.h"

namespace cudnn_shim::kernels {

inline int divide_up(std::int64_t number, std::int64_t by) {
  return static_cast<int>((number + by - 1) / by);
}

inline int round_up(std::int64_t number, int unit) { return divide_up(number, unit) * unit; }

Divisor divisor(int value);

struct Layout {
  int tapped_axes = 0;  // the last ones. The others are folded
  int strips = 1;
};

// The sides, the grid and the window. The input is y for the data gradient, and else x. Nothing if
// the shape does not allow this layout.
std::optional<Arguments> lay_on_grid(const Shape& shape, const Layout& layout);

// Of x as an input: a window of one skips the elements between its strides.
int thinning_of(const Shape& shape, int axis);

int longest_shift(const Arguments& arguments);

}  // namespace cudnn_shim::kernels
