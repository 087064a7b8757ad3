#include "lift/passes/regions.h"

#include <algorithm>
#include <optional>

namespace cudnn_shim::lift {
namespace {

struct Marks {
  std::bitset<256> barriers;  // those that it sets, leaves or waits for
  bool waits = false;
  bool returns = false;
};

std::uint8_t barrier_of(const Node& node) { return static_cast<std::uint8_t>(node.number); }

std::optional<Region> region_between(const Function& function, const std::vector<Marks>& marks,
                                     BlockId start, BlockId end, std::uint8_t barrier) {
  Region region{start, false};
  std::unordered_set<BlockId> inside{end};
  for (std::vector<BlockId> pending = function.blocks[start].successors; !pending.empty();) {
    const BlockId block = pending.back();
    pending.pop_back();
    if (!inside.insert(block).second) continue;
    if (marks[block].returns || marks[block].barriers[barrier]) return std::nullopt;
    region.has_waits = region.has_waits || marks[block].waits;
    pending.insert(pending.end(), function.blocks[block].successors.begin(),
                   function.blocks[block].successors.end());
  }
  for (const BlockId block : inside) {
    // Paths that only exit may be shared with others.
    if (block != end && function.blocks[block].successors.empty()) continue;
    const auto is_within = [&](BlockId from) {
      return from == start || (from != end && inside.contains(from));
    };
    if (!std::ranges::all_of(function.blocks[block].predecessors, is_within)) return std::nullopt;
  }
  return region;
}

}  // namespace

std::map<BlockId, Region> closed_regions(const Program& program, const Function& function) {
  std::vector<Marks> marks(function.blocks.size());
  std::vector<std::pair<BlockId, Value>> splits;
  std::map<std::uint64_t, BlockId> ends;  // by the number that its BSSY has
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    bool is_guarded = false;
    for (const Value value : function.blocks[block].nodes) {
      const Node& node = program[value];
      if (node.op == Op::kSplit || node.op == Op::kRejoin || node.op == Op::kLeave)
        marks[block].barriers.set(barrier_of(node));
      if (node.op == Op::kSplit) splits.emplace_back(block, value);
      if (node.op == Op::kRejoin && !is_guarded)
        ends[std::uint64_t{node.offset} << 8U | barrier_of(node)] = block;
      is_guarded = is_guarded || node.op == Op::kLeave;
      marks[block].waits = marks[block].waits || node.op == Op::kYield || node.op == Op::kGather;
      marks[block].returns = node.op == Op::kReturn;
    }
  }
  std::map<BlockId, Region> regions;
  for (const auto& [start, split] : splits) {
    const auto end = ends.find(program[split].number);
    if (end == ends.end()) continue;
    if (const auto region =
            region_between(function, marks, start, end->second, barrier_of(program[split])))
      regions.emplace(end->second, *region);
  }
  return regions;
}

}  // namespace cudnn_shim::lift
