// Which tiles a block works on.
#pragma once

#include "shim/kernels/code/grid.h"

namespace cudnn_shim::kernels::ptx {

struct GatherTile {
  // Otherwise another block has the rows of its team.
  Bool is_for(const Int& multiplying_warp) const;

  Int first_pixel;
  Int lane_tile;
  Int idle_team;  // negative if there is none
};
void for_each_gather_tile(const std::function<void(const GatherTile&)>& visit);

// A block's one tile of a filter gradient, and its slice of the pixels, which may be empty.
struct FilterTile {
  explicit FilterTile(const Int& width);

  Int first_row = 0;
  Int first_column = 0;
  Int slice = 0;
  Int first_chunk = 0;
  Int end_chunk = 0;
};

}  // namespace cudnn_shim::kernels::ptx
