// The tiles, slices and buffers of a filter gradient.
#include "shim/kernels/estimate.h"
#include "shim/kernels/layout.h"
#include "shim/kernels/tiling.h"

namespace cudnn_shim::kernels {
namespace {

using std::int64_t;

constexpr int kMostOverlapOfChunks = 8;
// A longer sum in float would lose bits.
constexpr int kMostChunksInSlice = 2048;

// Returns its number of blocks.
int plan_survey(Side& side, int images, int most_blocks) {
  side.survey_pixels = images;
  for (const Axis& axis : side.axes) side.survey_pixels *= axis.size.value;
  const int groups = divide_up(side.channels.value, kGroupLanes);
  side.survey_blocks = divisor(std::min(divide_up(side.survey_pixels, kPixelsOfSurveyBlock),
                                        divide_up(most_blocks, groups)));
  return groups * side.survey_blocks.value;
}

// What a chunk costs the last tile of rows, beside the others. Short slices would not repay the
// empty ones that a longer slice leaves.
double cost_of_last_rows(const Arguments& arguments, const Variant& variant, const Target& target) {
  constexpr int kLeastChunksOfBlock = 32;
  const FilterGradient& filter = arguments.filter;
  const int last_rows = arguments.input.lanes - (filter.row_tiles.value - 1) * kTileRows;
  const int64_t chunks =
      int64_t{filter.chunks} * filter.row_tiles.value * filter.column_tiles.value;
  return !variant.is_in_double && filter.row_tiles.value > 1 && last_rows <= kTeamRows &&
                 chunks >= int64_t{kLeastChunksOfBlock} * target.multiprocessors
             ? 0.6
             : 1;
}

// More slices fill the GPU more evenly, but each has to be written and read again.
void choose_slices(Arguments& arguments, const Variant& variant, const Target& target, int most) {
  FilterGradient& filter = arguments.filter;
  const double last_cost = cost_of_last_rows(arguments, variant, target);
  const double tiles = (filter.row_tiles.value - 1 + last_cost) * filter.column_tiles.value;
  const int least = variant.is_in_double ? 1 : divide_up(filter.chunks, kMostChunksInSlice);
  const auto time_with = [&](int count) {
    filter.chunks_in_slice = divide_up(filter.chunks, count);
    filter.slices = divide_up(filter.chunks, filter.chunks_in_slice);
    filter.chunks_in_last_rows =
        divide_up(filter.chunks, static_cast<int>(std::ceil(count * last_cost - 0.25)));
    return microseconds_of_filter_gradient(arguments, variant, target);
  };
  std::pair best(time_with(least), least);
  for (int waves = 1; waves <= 16; ++waves) {
    const int count = std::min(static_cast<int>(waves * target.multiprocessors / tiles), most);
    if (count > least) best = std::min(best, {time_with(count), count});
  }
  time_with(best.second);
}

// Each lane has an entry and a factor.
int bytes_of_list(int lanes) { return kBarrierBytes + lanes * int{sizeof(Lane) + 4}; }

bool tile_in_halves(Plan& plan, int64_t room) {
  const Variant& variant = plan.variant;
  const int width = variant.width;
  const Target& target = plan.target;
  Arguments& arguments = plan.arguments;
  FilterGradient& filter = arguments.filter;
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
  choose_slices(arguments, variant, target,
                static_cast<int>((room - split_bytes - surveys[0] - surveys[1]) / 4 / results));
  lay_out(plan, {surveys[0], surveys[1], int64_t{4} * filter.slices * results, split_bytes});

  const int tables = bytes_of_list(kTileRows + round_up(width, kBandLanes));
  const int stage_bytes = 4 * kChunk * (kTileRows + width);
  filter.stages = std::min((roomy_shared_bytes(variant) - tables) / stage_bytes, 4);
  const int most_blocks = 3 * target.multiprocessors;
  plan.launches = {
      {{Variant::Kind::kFilterHelpers},
       "survey",
       plan_survey(arguments.input, plan.shape.x[0], most_blocks) +
           plan_survey(arguments.output, plan.shape.x[0], most_blocks)},
      {variant, "product", filter.row_tiles.value * filter.column_tiles.value * filter.slices,
       kProductThreads, tables + filter.stages * stage_bytes},
      {{Variant::Kind::kFilterHelpers}, "finish", divide_up(results, kPlainThreads)}};
  if (variant.is_split_ahead)
    plan.launches.insert(plan.launches.begin() + 1,
                         {{Variant::Kind::kBands},
                          "split",
                          divide_up(filter.chunks, kPlainThreads / kChunk) * filter.bands.value,
                          kPlainThreads,
                          bytes_of_list(kBandLanes)});
  return true;
}

void tile_in_doubles(Plan& plan, int64_t room) {
  Arguments& arguments = plan.arguments;
  FilterGradient& filter = arguments.filter;
  filter.chunks = divide_up(arguments.grid.pixels, kChunkOfDoubles);
  const int results = arguments.input.lanes * arguments.output.lanes;
  choose_slices(arguments, plan.variant, plan.target, static_cast<int>(room / 8 / results));
  lay_out(plan, {0, 0, int64_t{8} * filter.slices * results, 0});

  const int tables = bytes_of_list(kTileRows + kMostWidth);
  const int stage_bytes = (kTileRows + filter.width) * bytes_of_doubles(kChunkOfDoubles);
  filter.stages = (roomy_shared_bytes(plan.variant) - tables) / stage_bytes;
  plan.launches = {
      {plan.variant, "product", filter.row_tiles.value * filter.column_tiles.value * filter.slices,
       kProductThreads, tables + filter.stages * stage_bytes},
      {plan.variant, "finish", divide_up(results, kPlainThreads)}};
}

}  // namespace

bool tile_filter_gradient(Plan& plan, int width, std::size_t limit) {
  Arguments& arguments = plan.arguments;
  FilterGradient& filter = arguments.filter;
  filter.width = width;
  filter.row_tiles = divisor(divide_up(arguments.input.lanes, kTileRows));
  filter.column_tiles = divisor(divide_up(arguments.output.lanes, width));
  filter.input_lanes = divisor(arguments.input.lanes);
  const int64_t room = static_cast<int64_t>(std::min<size_t>(limit, INT32_MAX)) / 256 * 256;
  if (plan.variant.is_in_double) {
    tile_in_doubles(plan, room);
  } else if (!tile_in_halves(plan, room)) {
    return false;
  }
  plan.microseconds =
      plan.rounds() * microseconds_of_filter_gradient(arguments, plan.variant, plan.target);
  return true;
}

}  // namespace cudnn_shim::kernels
