#include "shim/kernels/layout.h"

#include <algorithm>
#include <bit>
#include <climits>

namespace cudnn_shim::kernels {
namespace {

// The kernels count pixels, terms and thread blocks in 32 bits.
constexpr double kMostItems = 1 << 29;
constexpr int kLongestStep = 1 << 12;
// Lane::needs has a bit for each place of each fold.
constexpr int kMostFoldBits = 31;

Axis axis_of(int size, int stride = 1, int pad = 0) {
  return {divisor(size), stride, pad, divisor(1), divisor(1), 0, 0, 0};
}

// One axis, before it is known whether it is tapped or folded.
struct Reach {
  Axis input;
  Axis output;
  int outputs;  // on the grid
  int taps;
  int dilation;
  int window_origin = 0;
  int window_step = 1;
};

std::optional<Reach> reach_of(const Shape& shape, int axis) {
  const int x = shape.x[2 + axis];
  const int y = shape.y[2 + axis];
  const int window = shape.w[2 + axis];
  const int pad = shape.pads[axis];
  const int stride = shape.strides[axis];
  const int dilation = window > 1 ? shape.dilations[axis] : 1;
  if (std::max({stride, pad, dilation, window}) > kLongestStep || x > kMostItems)
    return std::nullopt;
  if (shape.pass != Pass::kData)
    return Reach{thinning_of(shape, axis) > 1 ? axis_of(y) : axis_of(x, stride, pad), axis_of(y), y,
                 window, dilation};
  if (stride > 1 && dilation > 1) return std::nullopt;
  // Each remainder of the stride meets every stride-th weight, from the last to the first.
  const int taps = divide_up(window, stride);
  Reach reach{axis_of(y, 1, (taps - 1) * dilation - pad / stride),
              axis_of(x, stride, pad % stride),
              divide_up(x + pad % stride, stride),
              taps,
              dilation,
              (taps - 1) * stride,
              -stride};
  reach.output.folds = divisor(stride);
  reach.output.window_step = 1;
  return reach;
}

// With its remainders folded into the lanes, a stride of the input moves by whole pixels.
Reach with_stride_folded(Reach reach) {
  const int stride = reach.input.stride;
  reach.input.folds = divisor(stride);
  reach.input.window_step = 1;
  reach.taps = divide_up(reach.taps, stride);
  reach.window_step = stride;
  return reach;
}

// A tap may run over the end of a line, into the padding at the start of the next.
int pitch_for_taps(const Reach& reach) {
  const int needed = reach.outputs + (reach.taps - 1) * reach.dilation;
  if (reach.input.stride > 1) return needed;
  return std::max({reach.outputs, std::min(needed, reach.input.size.value + reach.input.pad),
                   needed - std::max(reach.input.pad, 0)});
}

bool count_lanes(Side& side, int channels) {
  double lanes = channels;
  int bits = 0;
  for (Axis& axis : side.axes) {
    axis.first_bit = bits;
    bits += axis.folds.value;
    lanes *= axis.folds.value;
  }
  if (bits > kMostFoldBits || lanes > kMostItems) return false;
  side.channels = divisor(channels);
  side.lanes = static_cast<int>(lanes);
  side.plain_lanes = channels % kPiece == 0   ? INT_MAX
                     : side.lanes == channels ? channels / kPiece * kPiece
                                              : 0;
  return true;
}

}  // namespace

Divisor divisor(int value) {
  const auto shift = static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)));
  return {value, static_cast<int>((((std::int64_t{1} << shift) - value) << 32) / value + 1), shift};
}

int thinning_of(const Shape& shape, int axis) {
  const bool skips = shape.pass != Pass::kData && shape.w[2 + axis] == 1 && shape.pads[axis] == 0;
  return skips ? shape.strides[axis] : 1;
}

std::optional<Arguments> lay_on_grid(const Shape& shape, const Layout& layout) {
  Arguments laid{};
  Grid& grid = laid.grid;
  grid.strips = divisor(layout.strips);
  double pixels = 1;
  double shifts = 0;
  for (int i = kAxes - 1; i >= 0; --i) {
    std::optional<Reach> reach = reach_of(shape, i);
    if (!reach) return std::nullopt;
    WindowAxis& window = laid.window[i];
    window = {shape.w[2 + i], reach->window_origin, 0, divisor(1), 0, 0, 0};
    int pitch = reach->outputs;
    if (i == kAxes - 1) grid.strip_width = divide_up(pitch, layout.strips);
    if (i >= kAxes - layout.tapped_axes && reach->taps > 1) {
      if (reach->input.stride > 1) {
        if (shape.pass != Pass::kForward || reach->dilation > 1) return std::nullopt;
        reach = with_stride_folded(*reach);
      }
      pitch = pitch_for_taps(*reach);
      shifts += (reach->taps - 1) * reach->dilation * pixels;
      if (shifts > kMostItems) return std::nullopt;
      window.taps = divisor(reach->taps);
      window.tap_step = reach->window_step;
      window.tap_shift = reach->dilation * static_cast<int>(pixels);
    } else {
      reach->input.folds = divisor(reach->taps);
      reach->input.fold_step = divisor(reach->dilation);
      reach->input.window_step = reach->window_step;
    }
    if (i == kAxes - 1 && layout.strips > 1) pitch = grid.strip_width + static_cast<int>(shifts);
    grid.pitches[i] = divisor(pitch);
    pixels *= pitch;
    laid.input.axes[i] = reach->input;
    laid.output.axes[i] = reach->output;
  }
  pixels *= 1.0 * layout.strips * shape.x[0];
  const bool is_backward = shape.pass == Pass::kData;
  if (!count_lanes(laid.input, (is_backward ? shape.y : shape.x)[1]) ||
      !count_lanes(laid.output, (is_backward ? shape.x : shape.y)[1]))
    return std::nullopt;
  const double terms =
      1.0 * laid.input.lanes * laid.window[1].taps.value * laid.window[2].taps.value;
  if (std::max({pixels + shifts, terms * laid.output.lanes,
                pixels * laid.output.lanes / kTileRows}) > kMostItems)
    return std::nullopt;
  laid.taps = divisor(laid.window[1].taps.value * laid.window[2].taps.value);
  grid.pixels = static_cast<int>(pixels);
  laid.input.columns = grid.pitches[2].value;
  laid.output.columns = grid.strip_width;
  return laid;
}

int longest_shift(const Arguments& arguments) {
  int shift = 0;
  for (const WindowAxis& axis : arguments.window) shift += (axis.taps.value - 1) * axis.tap_shift;
  return shift;
}

}  // namespace cudnn_shim::kernels
