// The numbers are cycles, fitted to the times of some 700 plans on an H200. Most estimates are
// within a tenth of those times.
#include "shim/kernels/estimate.h"

#include <algorithm>
#include <cmath>

#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels {
namespace {

constexpr double kCyclesInMicrosecond = 1750;

// Feeding and multiplying overlap, but hinder each other.
double side_by_side(double feeding, double multiplying) { return std::hypot(feeding, multiplying); }

bool has_gaps(const Side& side) { return side.axes[2].stride > 1; }

double waves_of(const Gather& gather, const Target& target) {
  return divide_up(gather.whole_tiles, target.multiprocessors) +
         (gather.whole_tiles < gather.tiles ? 0.65 : 0);
}

int waves_of(const FilterGradient& filter, const Target& target) {
  const std::int64_t blocks = std::int64_t{filter.row_tiles.value - 1} * filter.slices +
                              divide_up(filter.chunks, filter.chunks_in_last_rows);
  return divide_up(blocks * filter.column_tiles.value, target.multiprocessors);
}

double microseconds_of_gather_in_double(const Arguments& arguments, const Target& target) {
  const Gather& gather = arguments.gather;
  const Side& output = arguments.output;
  const double columns = std::min(gather.width.value, round_up(output.lanes, kPiece));
  const double fullest = gather.pieces * std::max(320 + 14 * columns, 850.0);
  double mean = fullest;
  for (int i = 0; i < kAxes && gather.may_skip_runs != 0; ++i)
    mean *= 1.0 * arguments.window[i].size / arguments.input.axes[i].folds.value /
            output.axes[i].folds.value;
  const double writing = 3300 + (has_gaps(output) ? 60 * columns : 0);
  const double weights = 1.0 * arguments.input.lanes * output.lanes;
  return 8 + weights / 1e5 +
         (waves_of(gather, target) * (mean + writing) + fullest - mean) / kCyclesInMicrosecond;
}

double microseconds_of_filter_gradient_in_double(const Arguments& arguments, const Target& target) {
  const FilterGradient& filter = arguments.filter;
  const double chunk =
      side_by_side(1500, filter.width * (arguments.input.lanes > kTeamRows ? 33 : 19));
  const double sums = 1.0 * filter.slices * arguments.input.lanes * arguments.output.lanes;
  return 3 +
         waves_of(filter, target) * (filter.chunks_in_slice * chunk + 8000) / kCyclesInMicrosecond +
         sums / 1.5e5;
}

}  // namespace

double microseconds_of_gather(const Arguments& arguments, const Variant& variant,
                              const Target& target) {
  if (variant.is_in_double) return microseconds_of_gather_in_double(arguments, target);
  const Gather& gather = arguments.gather;
  const double width = gather.width.value;
  const double taps = arguments.taps.value;
  double tapped_share = 1;
  for (const WindowAxis& axis : arguments.window)
    tapped_share *= axis.short_bits != 0 ? 1 - 0.5 / axis.taps.value : 1;
  const bool is_ahead = variant.is_split_ahead;
  const double slabs = 1.0 * gather.pieces * gather.slab_rows;
  const double work = side_by_side(slabs * (is_ahead                    ? 1.9
                                            : has_gaps(arguments.input) ? 6.1
                                                                        : 5.3),
                                   taps * (gather.pieces * width * (2.5 + 2.0 / gather.run) +
                                           gather.blocks * (is_ahead ? 230 : 545)));
  const double writing = 210 + width * (has_gaps(arguments.output) ? 128 : 36);
  const double splitting = is_ahead ? 7 + 1.0 * gather.pieces * gather.long_rows / 3.7e4 : 0;
  const double weights = taps * arguments.input.lanes * arguments.output.lanes;
  return 9 + weights / 4e5 + splitting +
         waves_of(gather, target) * (work * tapped_share + writing) / kCyclesInMicrosecond;
}

double microseconds_of_filter_gradient(const Arguments& arguments, const Variant& variant,
                                       const Target& target) {
  if (variant.is_in_double) return microseconds_of_filter_gradient_in_double(arguments, target);
  const FilterGradient& filter = arguments.filter;
  const Side& input = arguments.input;
  const Side& output = arguments.output;
  const int width = variant.width;
  const int rows = std::min(input.lanes, kTileRows);
  const bool is_strided = has_gaps(input) || has_gaps(output);
  const double products = 1.0 * arguments.taps.value * width;
  double splitting = 0;
  double chunk =
      side_by_side(2090 + (rows + std::min(output.lanes, width)) * (is_strided ? 8.3 : 6),
                   products * (rows > kTeamRows ? 17 : 8.5));
  if (variant.is_split_ahead) {
    splitting = 8 + 1.0 * filter.chunks * filter.bands.value / (is_strided ? 130 : 150);
    chunk = products * 13.6;
  }
  const double sums = 1.0 * filter.slices * arguments.taps.value * input.lanes * output.lanes;
  double surveyed = 0;
  for (const Side* side : {&input, &output})
    surveyed += 1.0 * side->survey_pixels * side->channels.value;
  return 6 + splitting +
         waves_of(filter, target) * (filter.chunks_in_slice * chunk + 15000) /
             kCyclesInMicrosecond +
         sums / 2.4e5 + surveyed / 7.8e5;
}

}  // namespace cudnn_shim::kernels
