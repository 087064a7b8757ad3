// Finding elements on the grid, splitting them, and the plain sums that stand behind the quick
// ones.
namespace cudnn_shim::kernels {

#define DEVICE __device__ __forceinline__

constexpr unsigned kWholeWarp = 0xFFFFFFFF;

DEVICE int quotient(int number, const Divisor& by) {
  return (__umulhi(number, by.multiplier) + number) >> by.shift;
}

DEVICE int divide_up(int number, int by) { return (number + by - 1) / by; }

DEVICE float* element(const View& view, int a, int b, int row, int column) {
  return view.data + a * view.strides[0] + b * view.strides[1] + row * view.strides[2] +
         column * view.strides[3];
}

DEVICE bool is_below(int index, int limit) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(limit);
}

// In the side's own coordinates, for its first phase. One that is off the grid is in no tensor.
struct Pixel {
  int image, row, column;
};

DEVICE Pixel pixel_at(const Problem& p, const Side& side, int index) {
  if (!is_below(index, p.pixels)) return {0, -(1 << 30), 0};
  const int line = quotient(index, p.grid[1]);
  const int image = quotient(line, p.grid[0]);
  return {image, (line - image * p.grid[0].value) * side.stride[0] - side.pad[0],
          (index - line * p.grid[1].value) * side.stride[1] - side.pad[1]};
}

struct Lane {
  int channel, row, column;
};

template <bool kPhased = true>
DEVICE Lane lane_at(const Side& side, int index) {
  if (!kPhased) return {index, 0, 0};
  const int phase = quotient(index, side.channels);
  const int row = quotient(phase, side.column_phases);
  return {index - phase * side.channels.value, row, phase - row * side.column_phases.value};
}

struct Place {
  int image, channel, row, column;
  bool exists;

  DEVICE float* in(const View& view) const { return element(view, image, channel, row, column); }
};

template <bool kPhased>
DEVICE Place place_of(const Side& side, const Pixel& pixel, int lane_index) {
  const Lane lane = lane_at<kPhased>(side, lane_index);
  const int row = pixel.row + lane.row;
  const int column = pixel.column + lane.column;
  return {pixel.image, lane.channel, row, column,
          static_cast<bool>((lane_index < side.lanes) & is_below(row, side.size[0]) &
                            is_below(column, side.size[1]))};
}

// Left to itself, the compiler makes a branch of each of these, and waits for one load at a time.
DEVICE float load_if(bool exists, const float* address) {
  float value = 0;
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.f32 %0, [%1]; }"
               : "+f"(value)
               : "l"(address), "r"(static_cast<int>(exists)));
  return value;
}

DEVICE void store_if(bool exists, float* address, float value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p st.global.f32 [%0], %1; }" ::"l"(address),
               "f"(value), "r"(static_cast<int>(exists)));
}

// Calls `visit` for kCount lanes of a pixel, with the lane's index among them, whether the view has
// it, its address there and its channel. The lanes come in pairs that are kApart from each other.
template <bool kPhased, int kCount, int kApart = 2, class Visit>
DEVICE void for_each_lane(const Side& side, const View& view, const Pixel& pixel, int first_lane,
                          Visit visit) {
  const auto offset_of = [](int i) { return i / 2 * kApart + i % 2; };
  if (kPhased && quotient(first_lane, side.channels) !=
                     quotient(first_lane + offset_of(kCount - 1), side.channels)) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Place place = place_of<true>(side, pixel, first_lane + offset_of(i));
      visit(i, place.exists, place.in(view), place.channel);
    }
    return;
  }
  const Place first = place_of<kPhased>(side, pixel, first_lane);
  const int lanes = first.exists ? side.lanes - first_lane : 0;
  const long long steps[2] = {view.strides[1] * 4, view.strides[1] * 4 * (kApart - 1)};
  float* address = first.in(view);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    visit(i, offset_of(i) < lanes, address, first.channel + offset_of(i));
    asm("add.s64 %0, %0, %1;" : "+l"(address) : "l"(steps[i % 2]));  // not a product each time
  }
}

template <bool kPhased, int kCount>
DEVICE void read(const Side& side, const Pixel& pixel, int first_lane, float (&values)[kCount]) {
  for_each_lane<kPhased, kCount>(
      side, side.view, pixel, first_lane,
      [&](int i, bool exists, const float* address, int) { values[i] = load_if(exists, address); });
}

// The taps in which some of these lanes of x have a weight.
struct Taps {
  int rows, columns;
};

DEVICE Taps taps_of(const Problem& p, int first_lane, int count) {
  if (p.x.lanes == p.x.channels.value) return {p.taps[0].value, p.taps[1].value};
  const Lane first = lane_at(p.x, first_lane);
  const Lane last = lane_at(p.x, min(first_lane + count, p.x.lanes) - 1);
  return {divide_up(p.window[0] - first.row, p.x.stride[0]),
          divide_up(p.window[1] - (first.row == last.row ? first.column : 0), p.x.stride[1])};
}

// Where a tap of a lane of x lies in the filter.
DEVICE Place weight_of(const Problem& p, int filter, int lane_index, int tap) {
  const Lane lane = lane_at(p.x, lane_index);
  const int tap_row = quotient(tap, p.taps[1]);
  const int row = tap_row * p.x.stride[0] + lane.row;
  const int column = (tap - tap_row * p.taps[1].value) * p.x.stride[1] + lane.column;
  return {
      filter, lane.channel, row, column,
      filter < p.y.lanes && lane_index < p.x.lanes && row < p.window[0] && column < p.window[1]};
}

// Magnitudes compare as their bits do, and NaN is then the largest.
DEVICE unsigned magnitude(float value) { return __float_as_uint(value) & 0x7FFFFFFF; }

// A power of two that brings a peak to between 2^14 and 2^15, near the top of half's range.
struct Scale {
  DEVICE explicit Scale(unsigned peak) : exponent(max(static_cast<int>(peak >> 23) - 141, -126)) {}

  DEVICE float factor() const { return __int_as_float((127 - exponent) << 23); }
  // Under 2^-5, the two parts hold fewer than 20 bits.
  DEVICE float undoing(unsigned least_nonzero) const {
    const float size = __int_as_float((127 + exponent) << 23);
    return __uint_as_float(least_nonzero) * factor() < 0.03125F ? -size : size;
  }

  int exponent;
};

struct Range {
  unsigned peak = 0;
  unsigned below_least = ~0U;  // zero wraps around, and so does not count

  DEVICE void add(float value) {
    peak = max(peak, magnitude(value));
    below_least = min(below_least, magnitude(value) - 1);
  }
  DEVICE float undoing() const { return Scale(peak).undoing(min(below_least, 0x7F7FFFFFU) + 1); }
};

DEVICE unsigned pack_halves(float first, float second) {
  unsigned both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
  return both;
}

// Writes a group's high parts, and what they leave over.
DEVICE void write_parts(const float* values, float factor, char* high, long long to_low) {
  unsigned parts[2][4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float first = values[2 * i] * factor;
    const float second = values[2 * i + 1] * factor;
    parts[0][i] = pack_halves(first, second);
    float taken[2];
    asm("{ .reg .f16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b; }"
        : "=f"(taken[0]), "=f"(taken[1])
        : "r"(parts[0][i]));
    parts[1][i] = pack_halves(first - taken[0], second - taken[1]);
  }
#pragma unroll
  for (int part = 0; part < 2; ++part)
    *reinterpret_cast<uint4*>(high + part * to_low) =
        make_uint4(parts[part][0], parts[part][1], parts[part][2], parts[part][3]);
}

// A whole warp sums `outer` by `rows` by `columns` products in double.
template <class Product>
DEVICE float plain_sum(int outer, int rows, int columns, Product product) {
  double sum = 0;
#pragma unroll 1
  for (int first = 0; first < outer * rows * columns; first += 32) {
    const int i = first + threadIdx.x % 32;
    if (i < outer * rows * columns)
      sum += product(i / columns / rows, i / columns % rows, i % columns);
    // A training that has diverged sends every sum here.
    if (__any_sync(kWholeWarp, isnan(sum))) break;
  }
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  return static_cast<float>(sum);
}

// x at an output's position and a filter's, times `other`.
DEVICE double times_input(const Problem& p, int image, int channel, int y_row, int y_column,
                          int w_row, int w_column, double other) {
  const int row = y_row * p.x.stride[0] - p.x.pad[0] + w_row * p.dilation[0];
  const int column = y_column * p.x.stride[1] - p.x.pad[1] + w_column * p.dilation[1];
  return is_below(row, p.x.size[0]) && is_below(column, p.x.size[1])
             ? other * *element(p.x.view, image, channel, row, column)
             : 0;
}

DEVICE float plain_output(const Problem& p, const Place& y) {
  return plain_sum(p.x.channels.value, p.window[0], p.window[1], [&](int c, int r, int s) {
    return times_input(p, y.image, c, y.row, y.column, r, s, *element(p.w, y.channel, c, r, s));
  });
}

DEVICE float plain_data_gradient(const Problem& p, const Place& x) {
  return plain_sum(p.y.lanes, p.window[0], p.window[1], [&](int k, int r, int s) {
    const int row = x.row + p.x.pad[0] - r * p.dilation[0];
    const int column = x.column + p.x.pad[1] - s * p.dilation[1];
    if (!is_below(row, p.y.size[0] * p.x.stride[0]) || row % p.x.stride[0] != 0 ||
        !is_below(column, p.y.size[1] * p.x.stride[1]) || column % p.x.stride[1] != 0)
      return 0.0;
    return static_cast<double>(*element(p.w, k, x.channel, r, s)) *
           *element(p.y.view, x.image, k, row / p.x.stride[0], column / p.x.stride[1]);
  });
}

DEVICE float plain_filter_gradient(const Problem& p, const Place& w) {
  return plain_sum(p.images, p.y.size[0], p.y.size[1], [&](int n, int i, int j) {
    return times_input(p, n, w.channel, i, j, w.row, w.column,
                       *element(p.y.view, n, w.image, i, j));
  });
}

// A beta of zero ignores even NaN.
DEVICE float addition(const Problem& p, const Place& place) {
  return p.beta * load_if(p.beta != 0, place.in(p.addend)) +
         load_if(p.bias != nullptr, p.bias + place.channel);
}

DEVICE float activated(const Problem& p, float value) {
  const bool is_cut = p.activation == Activation::kRelu ? !(value > 0) : value < 0;
  return is_cut && p.activation != Activation::kNone ? 0 : value;
}

DEVICE bool is_finite(float value) { return fabsf(value) <= 3.402823466e38F; }

}  // namespace cudnn_shim::kernels
