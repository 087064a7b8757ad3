#include "lift/ir.h"

#include <algorithm>

#include "lift/refusal.h"

namespace cudnn_shim::lift {

void Function::connect(BlockId from, BlockId to) {
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

std::vector<BlockId> Function::order() const {
  std::vector<BlockId> finished;
  std::vector<bool> is_seen(blocks.size());
  std::vector<std::pair<BlockId, std::size_t>> path{{0, 0}};
  is_seen[0] = true;
  while (!path.empty()) {
    const auto [block, done] = path.back();
    if (done == blocks[block].successors.size()) {
      finished.push_back(block);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    // The last successor is visited last and so follows its block, as in the machine code.
    const BlockId next = blocks[block].successors[done];
    if (!is_seen[next]) path.emplace_back(next, 0);
    is_seen[next] = true;
  }
  std::ranges::reverse(finished);
  return finished;
}

Value Program::make(Node node) {
  constexpr std::size_t kMostNodes = 20'000'000;
  require(nodes_.size() < kMostNodes, "over 20 million operations");
  nodes_.push_back(std::move(node));
  replacements_.push_back(kNoValue);
  return static_cast<Value>(nodes_.size() - 1);
}

Value Program::constant(Type type, std::uint64_t bits) {
  bits &= ones_of(type);
  Value& known = constants_[static_cast<int>(type)][bits];
  if (known == kNoValue) known = make({.op = Op::kConstant, .type = type, .number = bits});
  return known;
}

Value Program::undefined(Type type) {
  Value& known = undefined_[static_cast<int>(type)];
  if (known == kNoValue) known = make({.op = Op::kUndefined, .type = type});
  return known;
}

Value Program::current(Value value) {
  Value last = value;
  while (replacements_[last] != kNoValue) last = replacements_[last];
  while (value != last) value = std::exchange(replacements_[value], last);
  return last;
}

void Program::refresh(Value user) {
  Node& node = nodes_[user];
  node.guard = current(node.guard);
  for (Value& argument : node.arguments) argument = current(argument);
}

}  // namespace cudnn_shim::lift
