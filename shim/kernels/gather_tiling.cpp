// The tiles and buffers of a forward pass or a data gradient.
#include "shim/kernels/estimate.h"
#include "shim/kernels/layout.h"
#include "shim/kernels/tiling.h"

namespace cudnn_shim::kernels {
namespace {

using std::int64_t;

constexpr int kMostSlabs = 4;

// A short sum in float is so accurate that the Tensor Cores must be emptied more often to match it.
// The backend cuts the sums of a strided data gradient short.
int run_for(const Shape& shape) {
  const bool is_cut = shape.pass == Pass::kData && std::ranges::max(shape.strides) > 1;
  const int terms = terms_of(shape);
  return terms < 256 ? 1 : terms < 512 || is_cut ? 2 : 4;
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

int blocks_for(const Plan& plan) {
  const Gather& gather = plan.arguments.gather;
  return std::min(2 * gather.tiles - gather.whole_tiles, plan.target.multiprocessors);
}

bool tile_in_halves(Plan& plan) {
  const Variant& variant = plan.variant;
  Arguments& arguments = plan.arguments;
  const int width = variant.width;
  Gather& gather = arguments.gather;
  gather.blocks = divide_up(arguments.input.lanes, variant.depth());
  gather.listed_lanes = gather.blocks * variant.depth();
  const int depth = std::min(gather.pieces * kPiece, variant.depth());
  gather.block_groups = divisor(depth / kGroupLanes);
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
  gather.long_rows = round_up(round_up(arguments.grid.pixels, kTileRows) + longest_shift(arguments),
                              kPlainThreads);
  const int64_t split_bytes =
      variant.is_split_ahead ? int64_t{4} * (depth + 1) * gather.long_rows * gather.blocks : 0;
  if (split_bytes > kMostBytesSplitAhead) return false;
  lay_out(plan,
          {int64_t{sizeof(Lane)} * gather.listed_lanes, int64_t{sizeof(Lane)} * columns,
           int64_t{4} * columns,
           int64_t{stage_bytes} * gather.lane_tiles.value * gather.blocks * arguments.taps.value,
           split_bytes});
  plan.launches = {{{Variant::Kind::kWeights},
                    "split",
                    columns / kLanesOfWeightBlock,
                    kWeightThreads,
                    kLanesOfWeightBlock * int{sizeof(Survey)}},
                   {variant, "product", blocks_for(plan), kProductThreads, shared_bytes}};
  if (variant.is_split_ahead)
    plan.launches.insert(plan.launches.begin() + 1,
                         {variant, "split", gather.long_rows / kPlainThreads * gather.blocks});
  return true;
}

void tile_in_doubles(Plan& plan) {
  Arguments& arguments = plan.arguments;
  Gather& gather = arguments.gather;
  const int width = gather.width.value;
  const int channels = arguments.input.channels.value;
  gather.listed_lanes = gather.pieces * kPiece;
  gather.may_skip_runs = gather.is_output_plain != 0 && channels % kPiece == 0 ? 1 : 0;
  gather.run = gather.may_skip_runs != 0 ? channels / kPiece : gather.pieces;
  const int stage_bytes = (kTileRows + width) * bytes_of_doubles(kPiece);
  gather.stages = 4;

  const int columns = gather.lane_tiles.value * width;
  lay_out(plan, {int64_t{sizeof(Lane)} * gather.listed_lanes, int64_t{sizeof(Lane)} * columns, 0,
                 int64_t{bytes_of_doubles(kPiece)} * columns * gather.pieces, 0});
  plan.launches = {{plan.variant, "widen", columns / kLanesOfWeightBlock, kWeightThreads},
                   {plan.variant, "product", blocks_for(plan), kProductThreads,
                    kBarrierBytes + gather.stages * stage_bytes}};
}

}  // namespace

bool tile_gather(Plan& plan, int width) {
  Arguments& arguments = plan.arguments;
  const Side& output = arguments.output;
  Gather& gather = arguments.gather;
  gather.width = divisor(width);
  gather.pieces = divide_up(arguments.input.lanes, kPiece);
  gather.lane_tiles = divisor(divide_up(output.lanes, width));
  gather.tiles = divide_up(arguments.grid.pixels, kTileRows) * gather.lane_tiles.value;
  const int last_wave = gather.tiles % plan.target.multiprocessors;
  gather.whole_tiles =
      gather.tiles - (2 * last_wave <= plan.target.multiprocessors ? last_wave : 0);
  gather.is_output_plain =
      output.lanes == output.channels.value || output.channels.value % width == 0 ? 1 : 0;
  if (plan.variant.is_in_double) {
    tile_in_doubles(plan);
  } else if (!tile_in_halves(plan)) {
    return false;
  }
  plan.microseconds = plan.rounds() * microseconds_of_gather(arguments, plan.variant, plan.target);
  return true;
}

}  // namespace cudnn_shim::kernels
