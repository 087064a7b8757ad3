#include "lift/passes/liveness.h"

#include <algorithm>

namespace cudnn_shim::lift {

// A block reads at its start and writes at its end.
std::vector<Locations> live_at_start(const Program& program, const Function& function) {
  std::vector<Locations> live(function.blocks.size());
  std::vector<Locations> written(function.blocks.size());
  std::vector<BlockId> order = function.order();
  std::ranges::reverse(order);
  for (const BlockId block : order) {
    for (const Value value : function.blocks[block].nodes) {
      if (program[value].op == Op::kRead) live[block].set(program[value].number);
      if (program[value].op == Op::kWrite) written[block].set(program[value].number);
    }
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const BlockId block : order) {
      const Locations before = live[block];
      for (const BlockId next : function.blocks[block].successors)
        live[block] |= live[next] & ~written[block];
      has_grown = has_grown || live[block] != before;
    }
  }
  return live;
}

}  // namespace cudnn_shim::lift
