// Which registers matter where, while a function still reads and writes them.
#pragma once

#include "lift/ir.h"

namespace cudnn_shim::lift {

// For each block: the locations that some path from its start reads before it writes them.
std::vector<Locations> live_at_start(const Program& program, const Function& function);

}  // namespace cudnn_shim::lift
