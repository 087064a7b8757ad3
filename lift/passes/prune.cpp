#include "lift/passes/passes.h"

namespace cudnn_shim::lift {
namespace {

class Pruner {
 public:
  explicit Pruner(Program& program)
      : program_(program), is_used_(program.size()), interfaces_(program.functions.size()) {}

  void prune() {
    // Callers come first, so that it is known whether a function is still called.
    for (std::size_t index = program_.functions.size(); index-- > 0;) {
      Function& function = program_.functions[index];
      if (!function.is_kernel && interfaces_[index].calls.empty()) function.blocks.clear();
      interfaces_[index].is_input_used.resize(function.inputs.size());
      interfaces_[index].is_output_used.resize(function.outputs.size());
      for (const Block& block : function.blocks) {
        for (const Value value : block.nodes) note(index, value);
      }
    }
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      use_sources_of(value);
    }
    for (std::size_t index = 0; index < program_.functions.size(); ++index) sweep(index);
  }

 private:
  struct Interface {
    std::vector<Value> calls;
    std::vector<Value> returns;
    std::vector<bool> is_input_used;
    std::vector<bool> is_output_used;
  };

  void use(Value value) {
    if (value == kNoValue || is_used_[value]) return;
    is_used_[value] = true;
    pending_.push_back(value);
  }

  void note(std::size_t function, Value value) {
    const Node& node = program_[value];
    if (node.op == Op::kCall) interfaces_[node.number].calls.push_back(value);
    if (node.op == Op::kReturn) interfaces_[function].returns.push_back(value);
    if (node.op == Op::kInput) owners_[value] = function;
    if (node.op == Op::kEffect || node.op == Op::kCall || node.op >= Op::kJump) use(value);
  }

  void use_sources_of(Value value) {
    const Node& node = program_[value];
    use(node.guard);
    if (node.op == Op::kInput) {
      Interface& own = interfaces_[owners_.at(value)];
      own.is_input_used[node.number] = true;
      for (const Value call : own.calls) use(program_[call].arguments[node.number]);
    } else if (node.op == Op::kResult) {
      const Node& source = program_[node.arguments[0]];
      use(node.arguments[0]);
      if (source.guard != kNoValue) use(node.arguments[1]);
      if (source.op == Op::kCall)
        use_output(interfaces_[source.number], value - node.arguments[0] - 1);
    } else if (node.op == Op::kUpperHalf) {
      use(node.arguments[0]);
    } else if (node.op != Op::kCall && node.op != Op::kReturn) {
      for (const Value argument : node.arguments) use(argument);
    }
  }

  void use_output(Interface& callee, std::size_t index) {
    if (callee.is_output_used[index]) return;
    callee.is_output_used[index] = true;
    for (const Value ending : callee.returns) use(program_[ending].arguments[index]);
  }

  // Unused inputs and outputs keep their places, as kZero.
  static void trim(Program& program, std::vector<Location>& locations,
                   const std::vector<bool>& is_used, const std::vector<Value>& givers) {
    for (std::size_t i = 0; i < locations.size(); ++i) {
      if (is_used[i]) continue;
      locations[i] = kZero;
      for (const Value giver : givers) program[giver].arguments[i] = kNoValue;
    }
  }

  void sweep(std::size_t index) {
    Function& function = program_.functions[index];
    const Interface& own = interfaces_[index];
    trim(program_, function.inputs, own.is_input_used, own.calls);
    trim(program_, function.outputs, own.is_output_used, own.returns);
    for (Block& block : function.blocks) {
      std::erase_if(block.nodes, [this](Value value) {
        Node& node = program_[value];
        if (node.op != Op::kResult) return !is_used_[value];
        // An unused result still needs its register.
        if (!is_used_[value]) node.arguments[1] = kNoValue;
        return !is_used_[node.arguments[0]];
      });
    }
  }

  Program& program_;
  std::vector<bool> is_used_;
  std::vector<Value> pending_;
  std::vector<Interface> interfaces_;
  std::unordered_map<Value, std::size_t> owners_;
};

}  // namespace

void prune(Program& program) { Pruner(program).prune(); }

}  // namespace cudnn_shim::lift
