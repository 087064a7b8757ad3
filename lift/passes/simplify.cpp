#include <algorithm>

#include "lift/builder.h"
#include "lift/passes/passes.h"

namespace cudnn_shim::lift {
namespace {

class Simplifier {
 public:
  Simplifier(Program& program, Function& function)
      : program_(program), function_(function), build_(program) {}

  void simplify() {
    // Each round serves one level of nested loops. Stopping early costs no meaning.
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds && std::exchange(has_news_, false); ++round) {
      for (const BlockId block : function_.order()) rebuild(block);
      drop_unreachable_blocks();
    }
    for (const Block& block : function_.blocks) {
      for (const Value value : block.nodes) program_.refresh(value);
    }
  }

 private:
  // What a phi always is, or kNoValue. Only a constant may stand for a value that was never set.
  Value only_value_of(Value phi) const {
    Value only = kNoValue;
    bool is_ever_undefined = false;
    for (const Value value : program_[phi].arguments) {
      is_ever_undefined = is_ever_undefined || program_[value].op == Op::kUndefined;
      if (value == phi || value == only || program_[value].op == Op::kUndefined) continue;
      if (only != kNoValue) return kNoValue;
      only = value;
    }
    if (only == kNoValue) return program_.undefined(program_[phi].type);
    return !is_ever_undefined || build_.bits_in(only) ? only : kNoValue;
  }

  void disconnect(BlockId from, BlockId to) {
    std::erase(function_.blocks[from].successors, to);
    Block& block = function_.blocks[to];
    const auto index = std::ranges::find(block.predecessors, from) - block.predecessors.begin();
    block.predecessors.erase(block.predecessors.begin() + index);
    for (const Value value : block.nodes) {
      if (program_[value].op != Op::kPhi) break;
      program_[value].arguments.erase(program_[value].arguments.begin() + index);
    }
    has_news_ = true;
  }

  // Returns whether the node never runs.
  bool settle_guard(Value value) {
    const auto holds = build_.bits_in(program_[value].guard);
    if (holds == 1) program_[value].guard = kNoValue;
    for (Value result = value + 1; holds == 0 && result <= value + program_[value].results;
         ++result)
      program_.replace(result, program_[result].arguments[1]);
    return holds == 0;
  }

  void rebuild(BlockId block) {
    std::vector<Value> nodes;
    build_.append_to(nodes);
    for (const Value value : function_.blocks[block].nodes) {
      program_.refresh(value);
      if (program_.current(value) != value || settle_guard(value)) continue;
      build_.offset = program_[value].offset;
      const Value only = program_[value].op == Op::kPhi ? only_value_of(value) : kNoValue;
      const Value simpler = only != kNoValue ? only : build_.place(value);
      if (simpler != value) program_.replace(value, simpler);
      has_news_ = has_news_ || only != kNoValue;
    }
    function_.blocks[block].nodes = std::move(nodes);
    Node& ending = program_[function_.blocks[block].nodes.back()];
    if (const auto holds =
            ending.op == Op::kBranch ? build_.bits_in(ending.arguments[0]) : std::nullopt) {
      ending.op = Op::kJump;
      ending.arguments.clear();
      disconnect(block, function_.blocks[block].successors[*holds]);
    }
  }

  void drop_unreachable_blocks() {
    std::vector<bool> is_reached(function_.blocks.size());
    for (const BlockId block : function_.order()) is_reached[block] = true;
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      if (is_reached[block]) continue;
      while (!function_.blocks[block].successors.empty())
        disconnect(block, function_.blocks[block].successors.back());
      function_.blocks[block].nodes.clear();
    }
  }

  Program& program_;
  Function& function_;
  Builder build_;
  bool has_news_ = true;
};

}  // namespace

void simplify(Program& program) {
  for (Function& function : program.functions) Simplifier(program, function).simplify();
}

}  // namespace cudnn_shim::lift
