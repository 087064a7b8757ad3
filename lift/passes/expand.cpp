#include "lift/builder.h"
#include "lift/passes/passes.h"
#include "lift/refusal.h"
#include "lift/source_code.h"

namespace cudnn_shim::lift {
namespace {

Value expand_carry(Builder& build, const Node& node) {
  const std::vector<Term> terms = terms_of(node);
  if (terms.size() == 2 && threshold_of(node) == 0 &&
      !(terms[0].is_negated && terms[1].is_negated)) {
    const auto [a, b] =
        terms[0].is_negated ? std::pair(terms[1], terms[0]) : std::pair(terms[0], terms[1]);
    return b.is_negated ? build.compare({Comparison::kAtLeast}, a.value, b.value)
                        : build.compare({Comparison::kLess}, build.add(a.value, b.value), a.value);
  }
  Value total = build.program.constant(Type::k64, 0);
  for (const auto& [value, is_negated] : terms)
    total = is_negated ? build.subtract(total, build.pack(value, build.word(~0U)))
                       : build.add(total, build.widen(value));
  return build.compare({Comparison::kGreater}, build.high(total), build.word(threshold_of(node)));
}

Value expand_sum(Builder& build, const Node& node) {
  Value total = build.word(0);
  for (const Value value : node.arguments) {
    const bool is_carry = build.program[value].type == Type::kPredicate;
    total = build.add(total, is_carry ? build.select(value, build.word(1), build.word(0)) : value);
  }
  return total;
}

// Where the high words are equal, the low words decide.
Value expand_comparison(Builder& build, const Node& node) {
  Comparison strict = Comparison::from(node.number);
  const Value a = node.arguments[0];
  const Value b = node.arguments[1];
  const Value by_low = build.both(build.compare({Comparison::kEqual}, a, b), node.arguments[2]);
  if (strict.relation == Comparison::kEqual) return by_low;
  if (strict.relation == Comparison::kAtMost) strict.relation = Comparison::kLess;
  if (strict.relation == Comparison::kAtLeast) strict.relation = Comparison::kGreater;
  return build.either(build.compare(strict, a, b), by_low);
}

Value expand_choice(Builder& build, const Node& node) {
  const Value where_true = build.both(node.arguments[0], node.arguments[1]);
  return build.either(where_true, build.both(build.invert(node.arguments[0]), node.arguments[2]));
}

// kNoValue if PTX has the node already.
Value expansion_of(Builder& build, const Function& function, Value value) {
  const Node& node = build.program[value];
  if (node.op == Op::kUnknown || node.op == Op::kOfTurns)
    throw Refusal(node.op == Op::kUnknown ? std::string(node.text) : "a sine of an angle in turns",
                  function.code->place_of(node.offset));
  Value (*expander)(Builder&, const Node&) = nullptr;
  if (node.op == Op::kCarry) expander = expand_carry;
  if (node.op == Op::kAddCarries) expander = expand_sum;
  if (node.op == Op::kCompareUpper) expander = expand_comparison;
  if (node.op == Op::kSelect && node.type == Type::kPredicate) expander = expand_choice;
  // A copy, since the node moves when others are made.
  return expander != nullptr ? expander(build, Node(node)) : kNoValue;
}

}  // namespace

void expand(Program& program) {
  Builder build(program);
  bool tests_for_shared = false;
  bool makes_generic = false;
  for (Function& function : program.functions) {
    for (Block& block : function.blocks) {
      std::vector<Value> nodes;
      build.append_to(nodes);
      for (const Value value : block.nodes) {
        tests_for_shared = tests_for_shared || program[value].text.starts_with("isspacep.shared");
        makes_generic = makes_generic || program[value].text.starts_with("cvta.shared");
        build.offset = program[value].offset;
        const Value expanded = expansion_of(build, function, value);
        expanded != kNoValue ? program.replace(value, expanded) : nodes.push_back(value);
      }
      block.nodes = std::move(nodes);
    }
    for (const Block& block : function.blocks) {
      for (const Value value : block.nodes) program.refresh(value);
    }
  }
  // Such code masks the address, which assumes where the window of shared memory starts.
  require(!tests_for_shared || !makes_generic,
          "a generic address that is cut down to a shared one");
}

}  // namespace cudnn_shim::lift
