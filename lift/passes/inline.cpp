#include <algorithm>

#include "lift/passes/passes.h"

namespace cudnn_shim::lift {
namespace {

constexpr std::size_t kMostInlinedNodes = 32;

// Its nodes, the return last. None unless it is short, and has no branch.
std::vector<Value> straight_body_of(const Program& program, const Function& function) {
  std::vector<Value> body;
  for (const BlockId block : function.order()) {
    const std::vector<Value>& nodes = function.blocks[block].nodes;
    const Op ending = program[nodes.back()].op;
    if (ending != Op::kJump && ending != Op::kReturn) return {};
    body.insert(body.end(), nodes.begin(), nodes.end() - (ending == Op::kJump ? 1 : 0));
    if (body.size() > kMostInlinedNodes) return {};
  }
  return !body.empty() && program[body.back()].op == Op::kReturn ? body : std::vector<Value>();
}

void copy_in_place_of(Value call, const std::vector<Value>& body, Program& program,
                      std::vector<Value>& nodes) {
  std::unordered_map<Value, Value> copies;
  const auto rename = [&copies](Value& value) {
    if (copies.contains(value)) value = copies[value];
  };
  for (const Value value : body) {
    program.refresh(value);
    Node node = program[value];
    rename(node.guard);
    std::ranges::for_each(node.arguments, rename);
    if (node.op == Op::kInput) {
      copies[value] = program[call].arguments[node.number];
    } else if (node.op == Op::kReturn) {
      for (Value i = 0; i < node.arguments.size(); ++i)
        program.replace(call + 1 + i, node.arguments[i]);
    } else {
      nodes.push_back(copies[value] = program.make(std::move(node)));
    }
  }
}

}  // namespace

void inline_short_routines(Program& program) {
  std::vector<std::vector<Value>> bodies;
  for (Function& function : program.functions) {
    for (Block& block : function.blocks) {
      std::vector<Value> nodes;
      for (const Value value : block.nodes) {
        const Node& node = program[value];
        if (node.op == Op::kCall && node.guard == kNoValue && !bodies[node.number].empty()) {
          copy_in_place_of(value, bodies[node.number], program, nodes);
        } else if (program.current(value) == value) {
          nodes.push_back(value);
        }
      }
      block.nodes = std::move(nodes);
    }
    bodies.push_back(straight_body_of(program, function));
  }
}

}  // namespace cudnn_shim::lift
