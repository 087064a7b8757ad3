#include "reference/windows.h"

#include <limits>

namespace cudnn_shim::reference {
namespace {

// One product within a single channel: positions in the planes of x, w and y.
struct Tap {
  int x;
  int w;
  int y;
};

Dims spatial(const Dims& dims) { return {dims.begin() + 2, dims.end()}; }

std::vector<Tap> taps_of(const Dims& x, const Dims& w, const Dims& y, const Window& window) {
  std::vector<Tap> taps{{0, 0, 0}};
  for (size_t axis = 0; axis < x.size(); ++axis) {
    std::vector<Tap> longer;
    for (const Tap& tap : taps) {
      for (int out = 0; out < y[axis]; ++out) {
        for (int k = 0; k < w[axis]; ++k) {
          const int in =
              out * window.strides[axis] - window.pads[axis] + k * window.dilations[axis];
          if (in < 0 || in >= x[axis]) continue;
          longer.push_back({tap.x * x[axis] + in,
                            tap.w * w[axis] + (window.flipped ? w[axis] - 1 - k : k),
                            tap.y * y[axis] + out});
        }
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

// Calls `term(x index, w index, y index)` for every product of the convolution.
template <class Term>
void for_each_product(const Dims& x, const Dims& w, const Dims& y, const Window& window,
                      Term term) {
  const std::vector<Tap> taps = taps_of(spatial(x), spatial(w), spatial(y), window);
  const int x_plane = packed_strides(x)[1];
  const int w_plane = packed_strides(w)[1];
  const int y_plane = packed_strides(y)[1];
  for (int n = 0; n < x[0]; ++n) {
    for (int k = 0; k < w[0]; ++k) {
      const int first_channel = k / (w[0] / window.groups) * w[1];
      for (int c = 0; c < w[1]; ++c) {
        const Tap base{(n * x[1] + first_channel + c) * x_plane, (k * w[1] + c) * w_plane,
                       (n * y[1] + k) * y_plane};
        for (const Tap& tap : taps) term(base.x + tap.x, base.w + tap.w, base.y + tap.y);
      }
    }
  }
}

}  // namespace

Dims output_dims(const Dims& x, const Dims& w, const Window& window) {
  Dims y{x[0], w[0]};
  for (size_t axis = 0; axis + 2 < x.size(); ++axis) {
    const int reach = (w[axis + 2] - 1) * window.dilations[axis] + 1;
    y.push_back((x[axis + 2] + 2 * window.pads[axis] - reach) / window.strides[axis] + 1);
  }
  return y;
}

Array convolve(const Array& x, const Array& w, const Window& window) {
  Array y(output_dims(x.dims, w.dims, window));
  for_each_product(x.dims, w.dims, y.dims, window,
                   [&](int i, int j, int k) { y[k] += x[i] * w[j]; });
  return y;
}

Array data_gradient(const Dims& x, const Array& w, const Array& dy, const Window& window) {
  Array dx(x);
  for_each_product(x, w.dims, dy.dims, window, [&](int i, int j, int k) { dx[i] += w[j] * dy[k]; });
  return dx;
}

Array filter_gradient(const Array& x, const Dims& w, const Array& dy, const Window& window) {
  Array dw(w);
  for_each_product(x.dims, w, dy.dims, window, [&](int i, int j, int k) { dw[j] += x[i] * dy[k]; });
  return dw;
}

std::vector<size_t> max_pooling_winners(const Array& x, const Dims& y, const Dims& size,
                                        const Window& window) {
  constexpr size_t kNone = std::numeric_limits<size_t>::max();
  std::vector<size_t> winners(element_count(y), kNone);
  // Pooling visits the same elements as a convolution with one group for each channel.
  Dims w{y[1], 1};
  w.insert(w.end(), size.begin(), size.end());
  Window per_channel = window;
  per_channel.groups = y[1];
  for_each_product(x.dims, w, y, per_channel, [&](int in, int /*tap*/, int out) {
    if (winners[out] == kNone || x[in] > x[winners[out]]) winners[out] = in;
  });
  return winners;
}

}  // namespace cudnn_shim::reference
