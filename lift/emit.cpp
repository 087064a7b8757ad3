#include "lift/emit.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "lift/refusal.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

// By type.
constexpr const char* kRegisterNames[] = {"", "%p", "%h", "%r", "%d"};
constexpr const char* kTypeNames[] = {"", ".pred", ".b16", ".b32", ".b64"};

// The indices of the inputs or outputs that are left.
std::vector<std::size_t> in_use(const std::vector<Location>& locations) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (locations[i] != kZero) indices.push_back(i);
  }
  return indices;
}

std::string result_parameter(const Function& function, std::string_view name) {
  return concat(".param .align 4 .b8 ", name, "[", 4 * in_use(function.outputs).size(), "]");
}

std::string head_of_subroutine(const Function& function) {
  std::vector<std::string> inputs;
  for (const std::size_t i : in_use(function.inputs))
    inputs.push_back(concat(".param .b32 input", i));
  return concat(".func ",
                in_use(function.outputs).empty()
                    ? ""
                    : concat("(", result_parameter(function, "outputs"), ") "),
                function.name, "(", join(inputs, ", "), ")");
}

// The parameters are bytes, aligned so that each lies where it did.
std::string head_of_kernel(const SourceKernel& kernel) {
  std::vector<std::string> parameters;
  std::uint32_t end = 0;
  for (const auto& [offset, size] : kernel.parameters) {
    std::uint32_t alignment = 16;
    while (alignment > 0 && ((end + alignment - 1) & -alignment) != offset) alignment /= 2;
    require(alignment > 0 && size > 0, "the layout of its parameters");
    parameters.push_back(concat("\n  .param .align ", alignment, " .b8 lifted_parameter",
                                parameters.size(), "[", size, "]"));
    end = offset + size;
  }
  return concat(".visible .entry ", kernel.name, "(", join(parameters, ","), ")\n",
                kernel.launch_bounds);
}

class FunctionWriter {
 public:
  FunctionWriter(const Program& program, const Function& function,
                 std::vector<std::uint32_t>& numbers)
      : program_(program), function_(function), numbers_(numbers) {}

  std::string body(std::uint32_t stack_bytes) {
    const std::vector<BlockId> order = function_.order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::vector<BlockId>& sources = function_.blocks[order[i]].predecessors;
      const bool is_only_fallen_into =
          i == 0 || (sources == std::vector{order[i - 1]} && fallen_into_ == order[i]);
      if (!is_only_fallen_into) text_ += concat(label_of(order[i]), ":\n");
      write_block(order[i], i + 1 < order.size() ? order[i + 1] : 0);
    }
    std::string head = "\n{\n";
    if (text_.find(", lifted_stack;") != std::string::npos)
      head += concat("  .local .align 16 .b8 lifted_stack[", std::max(stack_bytes, 16U), "];\n");
    for (int type = 1; type < 5; ++type) {
      if (counts_[type] > 0)
        head += concat("  .reg ", kTypeNames[type], " ", kRegisterNames[type], "<",
                       counts_[type] + 1, ">;\n");
    }
    return head + text_ + "}\n";
  }

 private:
  static std::string label_of(BlockId block) { return concat("$L", block); }
  bool is_fixed(Value value) const {
    return program_[value].op == Op::kConstant || program_[value].op == Op::kUndefined;
  }
  void line(std::string_view text) { text_.append("  ").append(text).append(";\n"); }

  static std::string register_named(Type type, std::uint32_t number) {
    return concat(kRegisterNames[static_cast<int>(type)], number);
  }
  std::string fresh_register(Type type) {
    return register_named(type, ++counts_[static_cast<int>(type)]);
  }

  // A phi has two: its own, and the next, which its predecessors fill. No register may serve two
  // joins, since ptxas 12.9 and 13.0 miscompile that.
  std::string register_of(Value value, int which = 0) {
    const Node& node = program_[value];
    if (numbers_[value] == 0) {
      numbers_[value] = ++counts_[static_cast<int>(node.type)];
      if (node.op == Op::kPhi) ++counts_[static_cast<int>(node.type)];
    }
    return register_named(node.type, numbers_[value] + which);
  }

  std::string as_integer(Value value) {
    if (!is_fixed(value)) return register_of(value);
    const Node& node = program_[value];
    return node.type == Type::k32 ? concat(static_cast<std::int32_t>(node.number))
                                  : concat(static_cast<std::int64_t>(node.number));
  }

  std::string as_float(Value value) {
    if (!is_fixed(value)) return register_of(value);
    char digits[16];
    const std::string_view bits(
        digits, std::to_chars(digits, std::end(digits), program_[value].number, 16).ptr);
    const bool is_double = program_[value].type == Type::k64;
    return concat(is_double ? "0d" : "0f", std::string((is_double ? 16 : 8) - bits.size(), '0'),
                  bits);
  }

  void copy(const std::string& target, Value value) {
    line(concat("mov", kTypeNames[static_cast<int>(program_[value].type)], " ", target, ", ",
                as_integer(value)));
  }

  std::string as_register(Value value) {
    if (!is_fixed(value)) return register_of(value);
    std::string name = fresh_register(program_[value].type);
    copy(name, value);
    return name;
  }

  // A predicate crosses a call as a word.
  std::string as_word(Value value) {
    if (program_[value].type != Type::kPredicate) return as_register(value);
    std::string name = fresh_register(Type::k32);
    line(concat("selp.b32 ", name, ", 1, 0, ", as_register(value)));
    return name;
  }

  void load_word(Value target, const std::string& place) {
    const bool is_predicate = program_[target].type == Type::kPredicate;
    const std::string name = is_predicate ? fresh_register(Type::k32) : register_of(target);
    line(concat("ld.param.b32 ", name, ", [", place, "]"));
    if (is_predicate) line(concat("setp.ne.u32 ", register_of(target), ", ", name, ", 0"));
  }

  std::string condition_on(Value predicate, bool wanted) {
    const bool is_inverse = program_[predicate].op == Op::kNot;
    return concat(is_inverse == wanted ? "@!" : "@",
                  as_register(is_inverse ? program_[predicate].arguments[0] : predicate), " ");
  }

  // A call takes several statements, of which some may have no guard.
  void write_guarded(Value value) {
    const Node& node = program_[value];
    for (Value result = value + 1; result <= value + node.results; ++result) {
      if (program_[result].arguments[1] != kNoValue)
        copy(register_of(result), program_[result].arguments[1]);
    }
    if (node.op != Op::kCall && !node.text.starts_with('{'))
      return write_instruction(value, condition_on(node.guard, true));
    line(concat(condition_on(node.guard, false), "bra $Skip", value));
    write_node(value);
    text_ += concat("$Skip", value, ":\n");
  }

  void write_instruction(Value value, std::string text = {}) {
    const Node& node = program_[value];
    for (const char* at = node.text.begin(); at != node.text.end();) {
      const char mark = *at++;
      std::size_t index = 0;
      if (mark == '^' || mark == '$' || mark == '#' || mark == '~')
        at = std::from_chars(at, node.text.end(), index).ptr;
      switch (mark) {
        case '^': text += register_of(node.results == 0 ? value : value + 1 + index); break;
        case '$': text += as_register(node.arguments[index]); break;
        case '#': text += as_integer(node.arguments[index]); break;
        case '~': text += as_float(node.arguments[index]); break;
        case '\n': text += "\n  "; break;
        default: text += mark;
      }
    }
    text_.append("  ").append(text).append(node.text.starts_with('{') ? "\n" : ";\n");
  }

  void write_call(Value value) {
    const Node& node = program_[value];
    const Function& callee = program_.functions[node.number];
    text_ += "  {\n";
    std::vector<std::string> names;
    for (const std::size_t i : in_use(callee.inputs)) {
      names.push_back(concat("argument", i));
      line(".param .b32 " + names.back());
      line(concat("st.param.b32 [", names.back(), "], ", as_word(node.arguments[i])));
    }
    const std::vector<std::size_t> outputs = in_use(callee.outputs);
    if (!outputs.empty()) line(result_parameter(callee, "results"));
    line(concat("call ", outputs.empty() ? "" : "(results), ", callee.name, ", (",
                join(names, ", "), ")"));
    for (std::size_t i = 0; i < outputs.size(); ++i)
      load_word(value + 1 + outputs[i], concat("results+", 4 * i));
    text_ += "  }\n";
  }

  void write_node(Value value) {
    const Node& node = program_[value];
    switch (node.op) {
      case Op::kResult: return;
      case Op::kCall: return write_call(value);
      case Op::kInput: return load_word(value, concat("input", node.number));
      case Op::kPhi:
        return line(concat("mov", kTypeNames[static_cast<int>(node.type)], " ", register_of(value),
                           ", ", register_of(value, 1)));
      case Op::kRead: return line(concat("read ", register_of(value), ", ", name_of(node.number)));
      case Op::kWrite:
        return line(concat("write ", name_of(node.number), ", ", as_integer(node.arguments[0])));
      case Op::kUnknown: return line(concat("unknown ", register_of(value)));
      default: return write_instruction(value);
    }
  }

  void fill_phis(BlockId from, const Block& to) {
    if (program_[to.nodes.front()].op != Op::kPhi) return;
    const auto index = std::ranges::find(to.predecessors, from) - to.predecessors.begin();
    for (const Value value : to.nodes) {
      if (program_[value].op != Op::kPhi) break;
      copy(register_of(value, 1), program_[value].arguments[index]);
    }
  }

  void write_block(BlockId id, BlockId following) {
    const Block& block = function_.blocks[id];
    for (const Value value : std::span(block.nodes).first(block.nodes.size() - 1))
      program_[value].guard != kNoValue ? write_guarded(value) : write_node(value);
    for (const BlockId next : block.successors) fill_phis(id, function_.blocks[next]);
    const Node& ending = program_[block.nodes.back()];
    fallen_into_ = 0;
    if (ending.op == Op::kStop) return line(ending.text);
    if (ending.op == Op::kReturn) {
      const std::vector<std::size_t> outputs = in_use(function_.outputs);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        line(concat("st.param.b32 [outputs+", 4 * i, "], ", as_word(ending.arguments[outputs[i]])));
      return line("ret");
    }
    if (ending.op == Op::kBranch)
      line(concat(condition_on(ending.arguments[0], true), "bra ", label_of(block.successors[0])));
    for (std::size_t i = 1; ending.op == Op::kSwitch && i < ending.arguments.size(); ++i) {
      const std::string is_it = fresh_register(Type::kPredicate);
      line(concat("setp.eq.u32 ", is_it, ", ", as_register(ending.arguments[0]), ", ",
                  as_integer(ending.arguments[i])));
      line(concat("@", is_it, " bra ", label_of(block.successors[i - 1])));
    }
    if (block.successors.back() != following)
      return line("bra " + label_of(block.successors.back()));
    fallen_into_ = following;
  }

  const Program& program_;
  const Function& function_;
  std::vector<std::uint32_t>& numbers_;  // of each value's register; 0 while it has none
  std::uint32_t counts_[5] = {};
  BlockId fallen_into_ = 0;
  std::string text_;
};

}  // namespace

// The target is the source's architecture, since that is what the kernel's host code then sees.
// Its loops have been unrolled once already.
std::string head_of_module(int architecture) {
  return concat(architecture < 90 ? ".version 7.8" : ".version 8.0", "\n.target sm_", architecture,
                "\n.address_size 64\n\n.pragma \"nounroll\";\n");
}

std::string emit(const Program& program, const SourceKernel& kernel) {
  std::string text = head_of_module(kernel.architecture);
  for (const auto& [name, declaration] : program.declarations) text += declaration + ";\n";
  std::vector<std::uint32_t> numbers(program.size());
  for (const Function& function : program.functions) {
    if (function.blocks.empty()) continue;
    text += "\n" + (function.is_kernel ? head_of_kernel(kernel) : head_of_subroutine(function));
    text += FunctionWriter(program, function, numbers).body(kernel.stack_bytes);
  }
  return text;
}

}  // namespace cudnn_shim::lift
