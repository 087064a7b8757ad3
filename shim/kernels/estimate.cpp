#include "shim/kernels/estimate.h"

#include <algorithm>

#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels {
namespace {

constexpr double kCyclesInMicrosecond = 1750;

// Three products of one piece, by one team.
double cycles_of_piece(int width) { return 3 * (16 + width / 4.0 + width / 16.0); }

}  // namespace

double microseconds_of_gather(const Arguments& arguments, const Target& target) {
  const Gather& gather = arguments.gather;
  const int width = gather.width.value;
  const double reading = arguments.input.plain_lanes > 0 ? 1.5 : 3;
  const double tile = gather.pieces * (arguments.taps.value * 2 * cycles_of_piece(width) +
                                       gather.slab_rows * reading) +
                      gather.blocks * arguments.taps.value * 150.0 + 600 + 16 * width;
  return 8 + divide_up(gather.tiles, target.multiprocessors) * tile / kCyclesInMicrosecond;
}

double microseconds_of_filter_gradient(const Arguments& arguments, int width,
                                       const Target& target) {
  const FilterGradient& filter = arguments.filter;
  const int rows = std::min(arguments.input.lanes, kTileRows);
  const double chunk =
      divide_up(rows, kTeamRows) * arguments.taps.value * 4 * cycles_of_piece(width) +
      (rows + width) * 5 + 300;
  const int waves =
      divide_up(std::int64_t{filter.row_tiles.value} * filter.column_tiles.value * filter.slices,
                target.multiprocessors);
  const double sums =
      8.0 * filter.slices * arguments.taps.value * arguments.input.lanes * arguments.output.lanes;
  const double surveyed = 4.0 * arguments.grid.pixels *
                          (arguments.input.channels.value + arguments.output.channels.value);
  return 12 + waves * (filter.chunks_in_slice * chunk + 7000) / kCyclesInMicrosecond +
         (sums + surveyed) / 2.7e6;
}

}  // namespace cudnn_shim::kernels
