#include "shim/kernels/plan.h"

#include <algorithm>
#include <cmath>

#include "shim/kernels/estimate.h"
#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels {
namespace {

using std::int64_t;
using Kind = Variant::Kind;

constexpr int kMostParts = 16;
constexpr int kMostSlabs = 4;
// TensorFlow and MXNet name no limit, but pass over an algorithm that needs a gigabyte or four.
constexpr int64_t kMostBytesSplitAhead = 768 << 20;
constexpr int kMostOverlapOfChunks = 8;
// A longer sum in float would lose bits.
constexpr int kMostChunksInSlice = 2048;

// A Hopper's L1 cache is what shared memory leaves, and each load in flight needs a line of it.
int roomy_shared_bytes(const Variant& variant) {
  const int most = most_shared_bytes(variant.is_hopper);
  return variant.is_split_ahead ? most : std::min(most, 195 << 10);
}

std::vector<int> widths_for(const Plan& laid) {
  const Target& target = laid.target;
  const int lanes = laid.arguments.output.lanes;
  // Feeding bounds these at any width, and each width is compiled by itself.
  if (target.is_hopper && laid.shape.pass == Pass::kFilter && laid.arguments.taps.value == 1)
    return {128};
  std::vector<int> widths;
  for (int width = 32; width <= (target.is_hopper ? 128 : 64) && width - 32 < lanes; width += 32) {
    // This one seldom repays its compiling.
    if (width != 96 || round_up(lanes, 96) < std::min(round_up(lanes, 64), round_up(lanes, 128)))
      widths.push_back(width);
  }
  return widths;
}

std::vector<Variant> variants_for(const Plan& laid, const Room& room) {
  const Target& target = laid.target;
  const bool is_filter = laid.shape.pass == Pass::kFilter;
  std::vector<Variant> variants;
  for (const int width : widths_for(laid)) {
    Variant variant{is_filter ? Kind::kFilterGradient : Kind::kGather, width, target.is_hopper,
                    is_filter ? laid.arguments.taps.value : 1};
    variants.push_back(variant);
    // That gains only where many of the widest tiles read the same values.
    variant.is_split_ahead = true;
    if (room.may_split_ahead && target.is_hopper && width == (variant.taps > 1 ? 64 : 128) &&
        laid.arguments.output.lanes > width)
      variants.push_back(variant);
  }
  return variants;
}

void lay_out(Plan& plan, const std::vector<int64_t>& sizes) {
  for (const int64_t size : sizes) {
    plan.offsets.push_back(plan.workspace_bytes);
    plan.workspace_bytes += (size + 255) / 256 * 256;
  }
}

// A value that has lost bits is off by 2^-36 at most, and its partner is below 2^15.
float doubt_for(double terms) { return static_cast<float>(8 * std::sqrt(terms)); }

// A short sum in float is so accurate that the Tensor Cores must be emptied more often to match it.
// The backend cuts the sums of a strided data gradient short.
int run_for(const Shape& shape) {
  const bool is_cut = shape.pass == Pass::kData && std::ranges::max(shape.strides) > 1;
  const int terms = terms_of(shape);
  return terms < 256 ? 1 : terms < 1024 || is_cut ? 2 : 4;
}

// The remainders of a stride that the window's first tap does not reach.
void skip_absent_taps(Arguments& arguments) {
  for (int i = 1; i < kAxes; ++i) {
    const Axis& axis = arguments.output.axes[i];
    WindowAxis& window = arguments.window[i];
    if (arguments.input.axes[i].folds.value > 1) continue;
    for (int place = window.size - window.origin; place < axis.folds.value; ++place)
      window.short_bits |= 1 << (axis.first_bit + place);
  }
}

bool plan_gather(Plan& plan, const Variant& variant) {
  const Target& target = plan.target;
  Arguments& arguments = plan.arguments;
  const Side& output = arguments.output;
  const int width = variant.width;
  Gather& gather = arguments.gather;
  gather.width = divisor(width);
  gather.blocks = divide_up(arguments.input.lanes, variant.depth());
  gather.pieces = divide_up(arguments.input.lanes, kPiece);
  gather.listed_lanes = gather.blocks * variant.depth();
  const int depth = std::min(gather.pieces * kPiece, variant.depth());
  gather.block_groups = divisor(depth / kGroupLanes);
  gather.lane_tiles = divisor(divide_up(output.lanes, width));
  gather.tiles = divide_up(arguments.grid.pixels, kTileRows) * gather.lane_tiles.value;
  gather.is_output_plain =
      output.lanes == output.channels.value || output.channels.value % width == 0 ? 1 : 0;
  if (gather.is_output_plain != 0) skip_absent_taps(arguments);
  gather.run = run_for(plan.shape);
  arguments.doubt = doubt_for(1.0 * arguments.input.lanes * arguments.taps.value);

  gather.slab_rows = round_up(kTileRows + longest_shift(arguments), 8);
  if (gather.slab_rows > kMostSlabRows) return false;
  gather.slab_bytes = round_up(int64_t{4} * gather.slab_rows * (depth + 1), 128);
  const int stage_bytes = 4 * depth * width;
  int shared_bytes = kBarrierBytes;
  const auto adds = [&](int& count, int most, int bytes) {
    if (count == most || shared_bytes + bytes > roomy_shared_bytes(variant)) return false;
    shared_bytes += bytes;
    ++count;
    return true;
  };
  while (adds(gather.slabs, arguments.taps.value > 2 ? 2 : kMostSlabs, gather.slab_bytes))
    adds(gather.stages, kMostStages, stage_bytes);
  while (adds(gather.stages, kMostStages, stage_bytes)) continue;

  const int columns = gather.lane_tiles.value * width;
  const int split_slabs =
      variant.is_split_ahead ? gather.tiles / gather.lane_tiles.value * gather.blocks : 0;
  if (int64_t{gather.slab_bytes} * split_slabs > kMostBytesSplitAhead) return false;
  lay_out(plan,
          {int64_t{sizeof(Lane)} * gather.listed_lanes, int64_t{sizeof(Lane)} * columns,
           int64_t{4} * columns,
           int64_t{stage_bytes} * gather.lane_tiles.value * gather.blocks * arguments.taps.value,
           int64_t{gather.slab_bytes} * split_slabs});
  plan.launches = {{{Kind::kWeights},
                    "split",
                    columns / kLanesOfWeightBlock,
                    kWeightThreads,
                    kLanesOfWeightBlock * int{sizeof(Survey)}},
                   {variant, "product", std::min(gather.tiles, target.multiprocessors),
                    kProductThreads, shared_bytes}};
  if (variant.is_split_ahead)
    plan.launches.insert(plan.launches.begin() + 1,
                         {variant, "split", split_slabs, round_up(gather.slab_rows, 32)});
  plan.microseconds = plan.rounds() * microseconds_of_gather(arguments, variant, target);
  return true;
}

// Returns its number of blocks.
int plan_survey(Side& side, int images, int most_blocks) {
  side.survey_pixels = images;
  for (const Axis& axis : side.axes) side.survey_pixels *= axis.size.value;
  const int groups = divide_up(side.channels.value, kGroupLanes);
  side.survey_blocks = divisor(std::min(divide_up(side.survey_pixels, kPixelsOfSurveyBlock),
                                        divide_up(most_blocks, groups)));
  return groups * side.survey_blocks.value;
}

// More slices fill the GPU more evenly, but each has to be written and read again.
void choose_slices(Arguments& arguments, const Variant& variant, const Target& target, int most) {
  FilterGradient& filter = arguments.filter;
  const int tiles = filter.row_tiles.value * filter.column_tiles.value;
  const int least = divide_up(filter.chunks, kMostChunksInSlice);
  const auto time_with = [&](int count) {
    filter.chunks_in_slice = divide_up(filter.chunks, count);
    filter.slices = divide_up(filter.chunks, filter.chunks_in_slice);
    return microseconds_of_filter_gradient(arguments, variant, target);
  };
  std::pair best(time_with(least), least);
  for (int waves = 1; waves <= 16; ++waves) {
    const int count = std::min(waves * target.multiprocessors / tiles, most);
    if (count > least) best = std::min(best, {time_with(count), count});
  }
  time_with(best.second);
}

// Each lane has an entry and a factor.
int bytes_of_list(int lanes) { return kBarrierBytes + lanes * int{sizeof(Lane) + 4}; }

bool plan_filter_gradient(Plan& plan, const Variant& variant, std::size_t limit) {
  const int width = variant.width;
  const Target& target = plan.target;
  Arguments& arguments = plan.arguments;
  FilterGradient& filter = arguments.filter;
  filter.row_tiles = divisor(divide_up(arguments.input.lanes, kTileRows));
  filter.column_tiles = divisor(divide_up(arguments.output.lanes, width));
  filter.input_lanes = divisor(arguments.input.lanes);
  arguments.doubt = doubt_for(arguments.grid.pixels);

  // Three totals of a wider tile would not fit into the registers.
  if (variant.taps > 1 && (variant.taps != 3 || width > 64 || !target.is_hopper ||
                           longest_shift(arguments) > kMostOverlapOfChunks))
    return false;
  filter.chunk_step = kChunk - longest_shift(arguments);
  filter.chunks = divide_up(arguments.grid.pixels, filter.chunk_step);
  const int results = arguments.input.lanes * variant.taps * arguments.output.lanes;
  const int surveys[] = {round_up(int64_t{sizeof(Survey)} * arguments.input.channels.value, 256),
                         round_up(int64_t{sizeof(Survey)} * arguments.output.channels.value, 256)};
  plan.cleared_bytes = surveys[0] + surveys[1];
  filter.bands = divisor((filter.row_tiles.value * kTileRows + filter.column_tiles.value * width) /
                         kBandLanes);
  const int64_t split_bytes =
      variant.is_split_ahead ? int64_t{kBandBytes} * filter.bands.value * filter.chunks : 0;
  if (split_bytes > kMostBytesSplitAhead) return false;
  const int64_t room =
      static_cast<int64_t>(std::min<size_t>(limit, INT32_MAX)) / 256 * 256 - split_bytes;
  choose_slices(arguments, variant, target,
                static_cast<int>((room - surveys[0] - surveys[1]) / 4 / results));
  lay_out(plan, {surveys[0], surveys[1], int64_t{4} * filter.slices * results, split_bytes});

  const int tables = bytes_of_list(kTileRows + round_up(width, kBandLanes));
  const int stage_bytes = 4 * kChunk * (kTileRows + width);
  filter.stages = std::min((roomy_shared_bytes(variant) - tables) / stage_bytes, 4);
  const int most_blocks = 6 * target.multiprocessors;
  plan.launches = {
      {{Kind::kFilterHelpers},
       "survey",
       plan_survey(arguments.input, plan.shape.x[0], most_blocks) +
           plan_survey(arguments.output, plan.shape.x[0], most_blocks)},
      {variant, "product", filter.row_tiles.value * filter.column_tiles.value * filter.slices,
       kProductThreads, tables + filter.stages * stage_bytes},
      {{Kind::kFilterHelpers}, "finish", divide_up(results, kPlainThreads)}};
  if (variant.is_split_ahead)
    plan.launches.insert(plan.launches.begin() + 1,
                         {{Kind::kBands},
                          "split",
                          divide_up(filter.chunks, kPlainThreads / kChunk) * filter.bands.value,
                          kPlainThreads,
                          bytes_of_list(kBandLanes)});
  plan.microseconds = plan.rounds() * microseconds_of_filter_gradient(arguments, variant, target);
  return true;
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
  for (int axes = 0; axes <= (round.pass == Pass::kFilter ? 1 : 2); ++axes) {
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
  for (const Dims& dims : {shape.x, shape.w, shape.y}) {
    if (std::ranges::min(dims) < 1) return plans;
  }
  for (int parts = 1; parts <= kMostParts; parts *= 2) {
    const std::optional<Shape> round = round_of(shape, parts);
    if (!round) break;
    bool is_cramped = false;
    for (const Plan& laid : layouts_of({shape, target, parts}, *round)) {
      for (const Variant& variant : variants_for(laid, room)) {
        Plan plan = laid;
        plan.variant = variant;
        if (!(shape.pass == Pass::kFilter ? plan_filter_gradient(plan, variant, room.bytes)
                                          : plan_gather(plan, variant)))
          continue;
        if (plan.workspace_bytes > room.bytes / 2 && !variant.is_split_ahead) is_cramped = true;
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
    point(bound.gather.split_slabs, 4);
  }
  return bound;
}

}  // namespace cudnn_shim::kernels
