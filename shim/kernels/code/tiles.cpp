#include "shim/kernels/code/tiles.h"

#include "shim/kernels/code/tensor_cores.h"

namespace cudnn_shim::kernels::ptx {

Bool GatherTile::is_for(const Int& multiplying_warp) const {
  return !equal(multiplying_warp / kTeamWarps, idle_team);
}

void for_each_gather_tile(const std::function<void(const GatherTile&)>& visit) {
  const Gather& gather = kArguments.gather;
  const Int whole = argument(gather.whole_tiles);
  for_range(block_index(), argument(gather.tiles) * 2 - whole, block_count(), [&](const Int& turn) {
    const Int index = select(turn < whole, turn, (turn + whole) / 2);
    const Int pixel_tile = divide(index, gather.lane_tiles).quotient;
    // Tiles of lanes may differ in their taps, so each block takes them in turns.
    visit({pixel_tile * kTileRows, divide(index + pixel_tile, gather.lane_tiles).remainder,
           select(turn < whole, -1, (turn + whole) % 2)});
  });
}

FilterTile::FilterTile(const Int& width) {
  const FilterGradient& filter = kArguments.filter;
  const Division by_columns = divide(block_index(), filter.column_tiles);
  const Division by_rows = divide(by_columns.quotient, filter.row_tiles);
  first_column = by_columns.remainder * width;
  first_row = by_rows.remainder * kTileRows;
  slice = by_rows.quotient;
  const Int count = select(by_rows.remainder + 1 < argument(filter.row_tiles.value),
                           argument(filter.chunks_in_slice), argument(filter.chunks_in_last_rows));
  first_chunk = slice * count;
  end_chunk = min(first_chunk + count, argument(filter.chunks));
}

}  // namespace cudnn_shim::kernels::ptx
