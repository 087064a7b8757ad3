// Makes nodes at the end of a list. What is already known is folded instead of made.
#pragma once

#include <optional>
#include <span>

#include "lift/ir.h"

namespace cudnn_shim::lift {

// An integer comparison. It is the number of an Op::kCompare or Op::kCompareUpper.
struct Comparison {
  enum Relation : std::uint8_t { kLess, kEqual, kAtMost, kGreater, kUnequal, kAtLeast };

  Relation relation;
  bool is_signed = false;

  std::uint64_t number() const { return 2 * relation + (is_signed ? 1 : 0); }
  static Comparison from(std::uint64_t number) {
    return {static_cast<Relation>(number / 2), number % 2 != 0};
  }
};

// A term of a sum. For the carries, minus x counts as 2^32 - x, even if x is 0.
struct Term {
  Value value;
  bool is_negated = false;
};

// Texts that the folding rules look for.
inline constexpr std::string_view kShiftLeft = "shl.b32 ^0, #0, #1";
inline constexpr std::string_view kShiftRightSigned = "shr.s32 ^0, #0, #1";
inline constexpr std::string_view kFunnelLeft = "shf.l.clamp.b32 ^0, #0, #1, #2";
inline constexpr std::string_view kAnyLogic = "lop3.b32 ^0, #0, #1, #2, #3";

class Builder {
 public:
  explicit Builder(Program& whole) : program(whole) {}

  void append_to(std::vector<Value>& nodes) { nodes_ = &nodes; }
  // Appends a node that exists already, unless it folds. Returns what stands for it.
  Value place(Value value);
  Value add_node(Node node);

  Value word(std::uint64_t bits) { return program.constant(Type::k32, bits); }
  Value truth(bool holds) { return program.constant(Type::kPredicate, holds ? 1 : 0); }
  std::optional<std::uint64_t> bits_in(Value value) const;

  // The text must last as long as the program.
  Value pure(Type type, std::string_view text, std::vector<Value> arguments,
             Spread spread = Spread::kAsArguments);
  // Returns the first result. The others follow it.
  Value with_results(Node node, std::span<const Type> results);

  Value pack(Value low_half, Value high_half);
  Value low(Value whole);
  Value high(Value whole);
  Value widen(Value value) { return pack(value, program.constant(program[value].type, 0)); }
  Value add(Value a, Value b);
  Value subtract(Value a, Value b);
  Value both(Value a, Value b);
  Value either(Value a, Value b);
  Value differ(Value a, Value b);
  Value invert(Value a);
  Value select(Value condition, Value yes, Value no);
  Value compare(Comparison comparison, Value a, Value b);
  Value sum(std::span<const Term> terms);
  Value carry(std::span<const Term> terms, unsigned more_than);
  // Any function of three values, by the table that LOP3 has.
  Value bitwise(unsigned table, std::span<const Value> inputs);

  Program& program;
  std::uint32_t offset = 0;  // for the nodes to come

 private:
  Value typed(Op op, Type type, std::vector<Value> arguments);

  std::vector<Value>* nodes_ = nullptr;
};

// The terms of an Op::kCarry.
std::vector<Term> terms_of(const Node& carry);
inline unsigned threshold_of(const Node& carry) { return carry.number >> 8U; }

}  // namespace cudnn_shim::lift
