#include "shim/kernels/plan.h"

#include <algorithm>

#include "shim/kernels/layout.h"
#include "shim/kernels/tiling.h"

namespace cudnn_shim::kernels {
namespace {

using std::int64_t;
using Kind = Variant::Kind;

constexpr int kMostParts = 16;

bool is_in_double(const Shape& shape) { return shape.arithmetic == Arithmetic::kDoubles; }

std::vector<int> widths_for(const Plan& laid) {
  const Target& target = laid.target;
  const int lanes = laid.arguments.output.lanes;
  const bool is_free = is_in_double(laid.shape);
  // Feeding bounds these at any width, and each width is compiled by itself.
  if (!is_free && target.is_hopper && laid.shape.pass == Pass::kFilter &&
      laid.arguments.taps.value == 1)
    return {kMostWidth};
  std::vector<int> widths;
  for (int width = 32; width <= (target.is_hopper ? kMostWidth : 64) && width - 32 < lanes;
       width += 32) {
    // This one seldom repays its compiling.
    if (is_free || width != 96 ||
        round_up(lanes, 96) < std::min(round_up(lanes, 64), round_up(lanes, 128)))
      widths.push_back(width);
  }
  return widths;
}

std::vector<Variant> variants_for(const Plan& laid, int width, const Room& room) {
  const bool is_hopper = laid.target.is_hopper;
  const bool is_filter = laid.shape.pass == Pass::kFilter;
  const Kind kind = is_filter ? Kind::kFilterGradient : Kind::kGather;
  if (is_in_double(laid.shape)) return {variant_in_double(kind)};
  const int taps = is_filter ? laid.arguments.taps.value : 1;
  std::vector<Variant> variants{{kind, width, is_hopper, taps}};
  // That gains only where many of the widest tiles read the same values.
  if (room.may_split_ahead && is_hopper && width == (taps > 1 ? 64 : kMostWidth) &&
      laid.arguments.output.lanes > width)
    variants.push_back({kind, width, is_hopper, taps, true});
  return variants;
}

// The fewest strips whose slabs fit.
int strips_for(const Arguments& whole) {
  const WindowAxis& columns = whole.window[2];
  const int halo = (columns.taps.value - 1) * columns.tap_shift;
  const int lines = (longest_shift(whole) - halo) / whole.grid.pitches[2].value;
  const int widest = lines > 0 ? (kMostSlabRows - kTileRows - halo) / lines - halo : 0;
  return kTileRows + longest_shift(whole) > kMostSlabRows && widest > 0
             ? divide_up(whole.grid.strip_width, widest)
             : 1;
}

std::vector<Plan> layouts_of(const Plan& bare, const Shape& round) {
  std::vector<Plan> plans;
  const int most_tapped = is_in_double(round) ? 0 : round.pass == Pass::kFilter ? 1 : 2;
  for (int axes = 0; axes <= most_tapped; ++axes) {
    std::optional<Arguments> laid = lay_on_grid(round, {axes});
    if (const int strips = laid ? strips_for(*laid) : 1; strips > 1)
      laid = lay_on_grid(round, {axes, strips});
    if (laid && (axes == 0 || laid->window[kAxes - axes].taps.value > 1))
      plans.emplace_back(bare).arguments = *laid;
  }
  if (round.pass == Pass::kFilter && !plans.empty()) {
    Plan& swapped = plans.emplace_back(plans[0]);
    swapped.is_swapped = true;
    std::swap(swapped.arguments.input, swapped.arguments.output);
  }
  return plans;
}

std::vector<Plan> tilings_of(const Plan& laid, const Room& room) {
  std::vector<Plan> plans;
  for (const int width : widths_for(laid)) {
    for (const Variant& variant : variants_for(laid, width, room)) {
      Plan plan = laid;
      plan.variant = variant;
      if (laid.shape.pass == Pass::kFilter ? tile_filter_gradient(plan, width, room.bytes)
                                           : tile_gather(plan, width))
        plans.push_back(std::move(plan));
    }
  }
  return plans;
}

// One group's part of the channels of y, or for the data gradient of x.
std::optional<Shape> round_of(Shape shape, int parts) {
  shape.x[1] /= shape.groups;
  shape.y[1] /= shape.groups;
  int& parted = (shape.pass == Pass::kData ? shape.x : shape.y)[1];
  if (parted % parts != 0) return std::nullopt;
  parted /= parts;
  return shape;
}

void bind(Side& side, const View& view, int64_t first_channel, int weight_stride) {
  side.data = view.data + first_channel * view.strides[1];
  side.image_stride = view.strides[0];
  for (int i = 0; i < std::min(kPiece, side.channels.value); ++i)
    side.channel_offsets[i] = i * view.strides[1];
  side.weight_stride = weight_stride;
  auto bits = reinterpret_cast<std::uintptr_t>(side.data) / 4 | view.strides[0];
  for (int i = 0; i < kAxes; ++i) {
    side.axes[i].element_stride = view.strides[2 + i];
    if (side.axes[i].size.value > 1) bits |= view.strides[2 + i];
  }
  side.is_vectorized = view.strides[1] == 1 && bits % 4 == 0 ? 1 : 0;
}

}  // namespace

int terms_of(const Shape& shape) {
  double terms = shape.pass == Pass::kFilter    ? shape.y[0]
                 : shape.pass == Pass::kForward ? shape.w[1]
                                                : shape.w[0] / shape.groups;
  for (int i = 0; i < kAxes; ++i) {
    terms *= shape.pass == Pass::kFilter    ? shape.y[2 + i]
             : shape.pass == Pass::kForward ? shape.w[2 + i]
                                            : divide_up(shape.w[2 + i], shape.strides[i]);
  }
  return static_cast<int>(std::min<double>(terms, INT32_MAX));
}

std::vector<Plan> Plan::all_for(const Shape& shape, const Target& target, const Room& room) {
  std::vector<Plan> plans;
  if (is_in_double(shape) && !target.is_hopper) return plans;
  for (const Dims& dims : {shape.x, shape.w, shape.y}) {
    if (std::ranges::min(dims) < 1) return plans;
  }
  for (int parts = 1; parts <= kMostParts; parts *= 2) {
    const std::optional<Shape> round = round_of(shape, parts);
    if (!round) break;
    bool is_cramped = false;
    for (const Plan& laid : layouts_of({shape, target, parts}, *round)) {
      for (Plan& plan : tilings_of(laid, room)) {
        if (plan.workspace_bytes > room.bytes / 2 && !plan.variant.is_split_ahead)
          is_cramped = true;
        if (plan.workspace_bytes <= room.bytes) plans.push_back(std::move(plan));
      }
    }
    if (!is_cramped) break;
  }
  return plans;
}

std::optional<Plan> Plan::of(const Shape& shape, const Target& target, const Room& room) {
  const std::vector<Plan> plans = all_for(shape, target, room);
  if (plans.empty()) return std::nullopt;
  return *std::ranges::min_element(plans, {}, &Plan::microseconds);
}

Arguments Plan::arguments_for(const Data& data, int round, void* workspace) const {
  Arguments bound = arguments;
  const bool is_backward = shape.pass == Pass::kData;
  Side& x = is_backward || is_swapped ? bound.output : bound.input;
  Side& y = is_backward || is_swapped ? bound.input : bound.output;
  const int64_t group = round / parts;
  const int64_t first_x = (is_backward ? round : group) * x.channels.value;
  const int64_t first_y = (is_backward ? group : round) * y.channels.value;
  bind(x, data.x, first_x, data.w.strides[1]);
  bind(y, data.y, first_y, data.w.strides[0]);
  bound.weights =
      data.w.data + first_y * data.w.strides[0] + first_x % shape.w[1] * data.w.strides[1];
  for (int i = 0; i < kAxes; ++i) {
    if (x.axes[i].size.value > 1) x.axes[i].element_stride *= thinning_of(shape, i);
    bound.window[i].element_stride = data.w.strides[2 + i];
  }

  bound.alpha = data.alpha;
  bound.beta = data.beta;
  bound.addend = shape.pass == Pass::kFilter ? bound.weights : bound.output.data;
  if (data.addend != nullptr) bound.addend = data.addend + first_y * data.y.strides[1];
  bound.bias = data.bias != nullptr ? data.bias + first_y : nullptr;
  bound.activation = data.activation;
  if (data.alpha != 1 || data.beta != 0 || data.bias != nullptr) bound.gather.is_output_plain = 0;

  const auto point = [&]<class T>(T*& pointer, size_t i) {
    pointer = reinterpret_cast<T*>(static_cast<char*>(workspace) + offsets[i]);
  };
  if (shape.pass == Pass::kFilter) {
    point(bound.input.surveys, 0);
    point(bound.output.surveys, 1);
    point(bound.filter.sums, 2);
    point(bound.filter.split_bands, 3);
  } else {
    point(bound.input.table, 0);
    point(bound.output.table, 1);
    point(bound.gather.weight_scales, 2);
    point(bound.gather.weights, 3);
    point(bound.gather.long_slabs, 4);
  }
  return bound;
}

}  // namespace cudnn_shim::kernels
