#include "lift/builder.h"

#include <algorithm>

#include "lift/folding.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

// By the type of the result: a predicate, and 16, 32 or 64 bits.
constexpr struct {
  Op op;
  std::string_view texts[4];
} kTypedTexts[] = {
    {Op::kPack, {"", "", "mov.b32 ^0, {$0, $1}", "mov.b64 ^0, {$0, $1}"}},
    {Op::kLow, {"", "mov.b32 {^0, _}, $0", "mov.b64 {^0, _}, $0"}},
    {Op::kHigh, {"", "mov.b32 {_, ^0}, $0", "mov.b64 {_, ^0}, $0"}},
    {Op::kAdd, {"", "", "add.s32 ^0, #0, #1", "add.s64 ^0, #0, #1"}},
    {Op::kSubtract, {"", "", "sub.s32 ^0, #0, #1", "sub.s64 ^0, #0, #1"}},
    {Op::kAnd, {"and.pred ^0, $0, $1", "", "and.b32 ^0, #0, #1"}},
    {Op::kOr, {"or.pred ^0, $0, $1", "", "or.b32 ^0, #0, #1"}},
    {Op::kXor, {"xor.pred ^0, $0, $1", "", "xor.b32 ^0, #0, #1"}},
    {Op::kNot, {"not.pred ^0, $0", "", "not.b32 ^0, #0", "not.b64 ^0, #0"}},
    {Op::kSelect, {"select ^0, #1, #2, $0", "", "selp.b32 ^0, #1, #2, $0"}},
};

Type wider(Type type) { return type == Type::k16 ? Type::k32 : Type::k64; }
Type narrower(Type type) { return type == Type::k64 ? Type::k32 : Type::k16; }

}  // namespace

Value Builder::place(Value value) {
  if (const Value simpler = fold(*this, value); simpler != kNoValue) return simpler;
  nodes_->push_back(value);
  return value;
}

Value Builder::add_node(Node node) {
  node.offset = offset;
  return place(program.make(std::move(node)));
}

std::optional<std::uint64_t> Builder::bits_in(Value value) const {
  if (program[value].op != Op::kConstant) return std::nullopt;
  return program[value].number;
}

Value Builder::pure(Type type, std::string_view text, std::vector<Value> arguments, Spread spread) {
  return add_node({.op = Op::kPure,
                   .type = type,
                   .spread = spread,
                   .text = text,
                   .arguments = std::move(arguments)});
}

Value Builder::with_results(Node node, std::span<const Type> results) {
  node.results = static_cast<std::uint16_t>(results.size());
  node.offset = offset;
  for (const Type type : results) program.undefined(type);
  const Value value = program.make(std::move(node));
  nodes_->push_back(value);
  for (const Type type : results) {
    nodes_->push_back(program.make({.op = Op::kResult,
                                    .type = type,
                                    .offset = offset,
                                    .arguments = {value, program.undefined(type)}}));
  }
  return value + 1;
}

Value Builder::typed(Op op, Type type, std::vector<Value> arguments) {
  const auto* row = std::ranges::find_if(kTypedTexts, [op](auto& each) { return each.op == op; });
  return add_node({.op = op,
                   .type = type,
                   .text = row->texts[static_cast<int>(type) - 1],
                   .arguments = std::move(arguments)});
}

Value Builder::pack(Value low_half, Value high_half) {
  return typed(Op::kPack, wider(program[low_half].type), {low_half, high_half});
}
Value Builder::low(Value whole) { return typed(Op::kLow, narrower(program[whole].type), {whole}); }
Value Builder::high(Value whole) {
  return typed(Op::kHigh, narrower(program[whole].type), {whole});
}
Value Builder::add(Value a, Value b) { return typed(Op::kAdd, program[a].type, {a, b}); }
Value Builder::subtract(Value a, Value b) { return typed(Op::kSubtract, program[a].type, {a, b}); }
Value Builder::both(Value a, Value b) { return typed(Op::kAnd, program[a].type, {a, b}); }
Value Builder::either(Value a, Value b) { return typed(Op::kOr, program[a].type, {a, b}); }
Value Builder::differ(Value a, Value b) { return typed(Op::kXor, program[a].type, {a, b}); }
Value Builder::invert(Value a) { return typed(Op::kNot, program[a].type, {a}); }

Value Builder::select(Value condition, Value yes, Value no) {
  return typed(Op::kSelect, program[yes].type, {condition, yes, no});
}

Value Builder::compare(Comparison comparison, Value a, Value b) {
  constexpr const char* kRelations[] = {"lt", "eq", "le", "gt", "ne", "ge"};
  return add_node({.op = Op::kCompare,
                   .type = Type::kPredicate,
                   .number = comparison.number(),
                   .text = program.keep(concat("setp.", kRelations[comparison.relation],
                                               comparison.is_signed ? ".s" : ".u",
                                               bits_of(program[a].type), " ^0, #0, #1")),
                   .arguments = {a, b}});
}

Value Builder::sum(std::span<const Term> terms) {
  Value total = program.constant(terms.empty() ? Type::k32 : program[terms[0].value].type, 0);
  for (const Term& term : terms) total = term.is_negated ? total : add(total, term.value);
  for (const Term& term : terms) total = term.is_negated ? subtract(total, term.value) : total;
  return total;
}

Value Builder::carry(std::span<const Term> terms, unsigned more_than) {
  Node node{.op = Op::kCarry, .type = Type::kPredicate, .number = more_than << 8U};
  std::string text = concat("carry.", more_than, " ^0");
  for (const Term& term : terms) {
    if (!term.is_negated && bits_in(term.value) == 0) continue;
    if (term.is_negated) node.number |= 1U << node.arguments.size();
    text += concat(term.is_negated ? ", -#" : ", #", node.arguments.size());
    node.arguments.push_back(term.value);
  }
  node.text = program.keep(std::move(text));
  return add_node(std::move(node));
}

std::vector<Term> terms_of(const Node& carry) {
  std::vector<Term> terms;
  terms.reserve(carry.arguments.size());
  for (const Value value : carry.arguments)
    terms.push_back({value, (carry.number >> terms.size() & 1U) != 0});
  return terms;
}

// Plain operations, which both the folding rules and NVIDIA's compiler see through.
Value Builder::bitwise(unsigned table, std::span<const Value> inputs) {
  const Value first = inputs[0];
  const Type type = program[first].type;
  const unsigned rows = 1U << (inputs.size() - 1);
  // An input whose bits are all alike leaves half of the table.
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const bool is_set = bits_in(inputs[i]) == ones_of(type);
    if (!is_set && bits_in(inputs[i]) != 0) continue;
    unsigned half = 0;
    for (unsigned row = 2 * rows; row-- > 0;) {
      if (((row & rows >> i) != 0) == is_set) half = half << 1U | (table >> row & 1U);
    }
    std::vector<Value> others(inputs.begin(), inputs.end());
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    return bitwise(half, others);
  }
  const unsigned all = (1U << rows) - 1;
  const unsigned if_clear = table & all;
  const unsigned if_set = table >> rows & all;
  const auto rest = [&](unsigned half) {
    if (half == 0 || half == all) return program.constant(type, half == 0 ? 0 : ones_of(type));
    return bitwise(half, inputs.subspan(1));
  };
  if (if_clear == if_set || bits_in(first) == 0) return rest(if_clear);
  if (bits_in(first) == ones_of(type)) return rest(if_set);
  if (if_clear == (if_set ^ all)) return differ(first, rest(if_clear));
  if (if_set == all) return either(first, rest(if_clear));
  if (if_clear == 0) return both(first, rest(if_set));
  const Value inverse = invert(first);
  if (if_clear == all) return either(inverse, rest(if_set));
  if (if_set == 0) return both(inverse, rest(if_clear));
  const auto is_constant = [this](Value input) { return bits_in(input).has_value(); };
  if (type == Type::k32 && inputs.size() == 3 && std::ranges::count_if(inputs, is_constant) < 2)
    return pure(type, kAnyLogic, {first, inputs[1], inputs[2], word(table)});
  const Value where_set = both(first, rest(if_set));
  return either(where_set, both(inverse, rest(if_clear)));
}

}  // namespace cudnn_shim::lift
