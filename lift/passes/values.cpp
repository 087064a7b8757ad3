#include <algorithm>

#include "lift/passes/liveness.h"
#include "lift/passes/passes.h"

namespace cudnn_shim::lift {
namespace {

class ValueRecovery {
 public:
  ValueRecovery(Program& program, Function& function)
      : program_(program),
        function_(function),
        live_(live_at_start(program, function)),
        at_end_(function.blocks.size()) {}

  void recover() {
    const std::vector<BlockId> order = function_.order();
    for (const BlockId block : order) replace_registers(block);
    for (const BlockId block : order) {
      for (const Value value : function_.blocks[block].nodes) {
        if (program_[value].op == Op::kPhi) {
          for (const BlockId from : function_.blocks[block].predecessors)
            program_[value].arguments.push_back(at_end_[from][program_[value].number]);
        }
        program_.refresh(value);
      }
    }
  }

 private:
  using Held = std::vector<Value>;  // by location

  Held held_at_entry(std::vector<Value>& nodes) {
    Held held(kLocations);
    for (Location location = 0; location < kLocations; ++location)
      held[location] = program_.undefined(type_of(location));
    for (std::size_t i = 0; i < function_.inputs.size(); ++i) {
      nodes.push_back(
          program_.make({.op = Op::kInput, .type = type_of(function_.inputs[i]), .number = i}));
      held[function_.inputs[i]] = nodes.back();
    }
    return held;
  }

  // A loop gets a phi for all that is live. The pass `simplify` drops the needless ones.
  Held held_at_join(BlockId block, std::vector<Value>& nodes) {
    const std::vector<BlockId>& sources = function_.blocks[block].predecessors;
    if (sources.size() == 1) return at_end_[sources[0]];
    const bool starts_loop =
        std::ranges::any_of(sources, [this](BlockId from) { return at_end_[from].empty(); });
    Held held(kLocations);
    for (Location location = 0; location < kLocations; ++location) {
      if (!live_[block][location]) continue;
      const auto agrees = [&](BlockId from) {
        return at_end_[from][location] == at_end_[sources[0]][location];
      };
      if (!starts_loop && std::ranges::all_of(sources, agrees)) {
        held[location] = at_end_[sources[0]][location];
      } else {
        held[location] =
            program_.make({.op = Op::kPhi, .type = type_of(location), .number = location});
        nodes.push_back(held[location]);
      }
    }
    return held;
  }

  void replace_registers(BlockId block) {
    std::vector<Value> nodes;
    const Held at_start = block == 0 ? held_at_entry(nodes) : held_at_join(block, nodes);
    Held held = at_start;
    for (const Value value : function_.blocks[block].nodes) {
      const Node& node = program_[value];
      if (node.op == Op::kRead) {
        program_.replace(value, at_start[node.number]);
      } else if (node.op == Op::kWrite) {
        held[node.number] = program_.current(node.arguments[0]);
      } else {
        nodes.push_back(value);
      }
    }
    function_.blocks[block].nodes = std::move(nodes);
    at_end_[block] = std::move(held);
  }

  Program& program_;
  Function& function_;
  std::vector<Locations> live_;
  std::vector<Held> at_end_;
};

}  // namespace

void recover_values(Program& program) {
  for (Function& function : program.functions) ValueRecovery(program, function).recover();
}

}  // namespace cudnn_shim::lift
