// The stretches of code from a BSSY to its BSYNC, after which parted lanes run together again.
#pragma once

#include "lift/ir.h"

namespace cudnn_shim::lift {

struct Region {
  BlockId start;  // it ends in the BSSY
  bool has_waits;
};

// By the block that starts with the BSYNC. It holds only regions that every lane enters by the
// BSSY, and leaves by the BSYNC or by exiting.
std::map<BlockId, Region> closed_regions(const Program& program, const Function& function);

}  // namespace cudnn_shim::lift
