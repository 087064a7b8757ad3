// Integer arithmetic, shifts, logic and comparisons.
#include <algorithm>

#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

std::vector<Location> predicate_targets(Translation& t) {
  std::vector<Location> targets;
  while (t.next_is(Operand::Kind::kPredicate)) targets.push_back(t.next_predicate_target());
  return targets;
}

// Takes the carries that go in. Two carries that come out only count as their sum.
void put_sum(Translation& t, Location target, const std::vector<Location>& carries_out,
             std::vector<Term> terms, std::size_t carries_in) {
  std::vector<Value> carries(2, t.truth(false));
  for (std::size_t i = 0; i < carries_in; ++i) carries[i] = t.predicate();
  if (carries_in > 0 && carries_out.empty()) {
    std::vector<Value> arguments(3, t.word(0));
    for (std::size_t i = 0; i < terms.size(); ++i) arguments[i] = t.sum({&terms[i], 1});
    arguments.insert(arguments.end(), carries.begin(), carries.end());
    const Value sum = t.add_node({.op = Op::kAddCarries,
                                  .type = Type::k32,
                                  .text = "add.carries ^0, #0, #1, #2, #3, #4",
                                  .arguments = std::move(arguments)});
    // The low word is then computed only once.
    if (t.program[sum].op == Op::kUpperHalf) {
      const Value low = t.low(t.program[sum].arguments[0]);
      t.prefer(low, t.program[sum].arguments[1]);
    }
    return t.put(target, sum);
  }
  for (const Value carry : carries) terms.push_back({t.select(carry, t.word(1), t.word(0))});
  t.put(target, t.sum(terms));
  for (unsigned i = 0; i < carries_out.size(); ++i) t.put(carries_out[i], t.carry(terms, i));
}

void add_three(Translation& t) {
  const Location target = t.next_register();
  const std::vector<Location> carries = predicate_targets(t);
  const std::vector<Term> terms{t.term(), t.term(), t.term()};
  put_sum(t, target, carries, terms, t.take("X") ? 2 : 0);
}

Value product_of(Translation& t, Value a, Value b) {
  if (t.bits_in(a)) std::swap(a, b);
  if (t.bits_in(b) == 0) return b;
  if (t.bits_in(b) == 1) return a;
  if (t.bits_in(a)) return t.word(*t.bits_in(a) * *t.bits_in(b));
  return t.pure(Type::k32, "mul.lo.s32 ^0, $0, #1", {a, b});
}

void multiply_wide(Translation& t, Location target, const std::vector<Location>& carries_out,
                   bool is_signed, bool keeps_both) {
  const Term factors[] = {t.term(), t.term()};
  require(!factors[0].is_negated && !factors[1].is_negated && carries_out.size() <= 1 &&
              (carries_out.empty() ||
               std::ranges::none_of(t.instruction.operands, &Operand::is_negated)),
          "a sign in a wide product");
  Value total = t.pure(Type::k64, is_signed ? "mul.wide.s32 ^0, $0, #1" : "mul.wide.u32 ^0, $0, #1",
                       {factors[0].value, factors[1].value});
  std::vector<Value> addends{t.integer64()};
  if (t.take("X")) addends.push_back(t.widen(t.select(t.predicate(), t.word(1), t.word(0))));
  Value carry = t.truth(false);
  for (const Value addend : addends) {
    total = t.add(total, addend);
    if (!carries_out.empty())
      carry = t.either(carry, t.compare({Comparison::kLess}, total, addend));
  }
  keeps_both ? t.put64(target, total) : t.put(target, t.high(total));
  for (const Location location : carries_out) t.put(location, carry);
}

void multiply_add(Translation& t) {
  // These only name what the operands make of it.
  t.take_any({"MOV", "SHL", "IADD"});
  const bool is_signed = !t.take("U32");
  const Location target = t.next_register();
  const std::vector<Location> carries = predicate_targets(t);
  if (const std::string_view width = t.take_any({"WIDE", "HI"}); !width.empty())
    return multiply_wide(t, target, carries, is_signed, width == "WIDE");
  require(carries.empty(), "the carry of a narrow product");
  const Value factor = t.integer();
  const std::vector<Term> terms{{product_of(t, factor, t.integer())}, t.term()};
  put_sum(t, target, {}, terms, t.take("X") ? 1 : 0);
}

// The first operand's sign applies after the shift.
void shift_and_add(Translation& t) {
  const Location target = t.next_register();
  const std::vector<Location> carries = predicate_targets(t);
  const Operand& first = t.next();
  const Term addend = t.term();
  const bool is_upper = t.take("HI");
  const bool extends_sign = is_upper && t.take("SX32");
  const Value upper = is_upper && !extends_sign ? t.read(t.next_register()) : kNoValue;
  const std::int64_t count = t.next_number();
  require(count >= 0 && count < 32 && !first.is_absolute && first.text.empty(),
          "an unknown form of LEA");
  Value shifted = t.word_of(first);
  if (extends_sign) {
    shifted = t.pure(Type::k32, kShiftRightSigned,
                     {shifted, t.word(std::min<std::int64_t>(32 - count, 31))});
  } else if (is_upper) {
    shifted = t.pure(Type::k32, kFunnelLeft, {shifted, upper, t.word(count)});
  } else {
    shifted = t.pure(Type::k32, kShiftLeft, {shifted, t.word(count)});
  }
  const Term term{first.is_inverted ? t.invert(shifted) : shifted, first.is_negated};
  put_sum(t, target, carries, {term, addend}, t.take("X") ? 1 : 0);
}

void funnel_shift(Translation& t) {
  const bool is_left = t.take_one({"L", "R"}) == "L";
  const std::string_view format = t.take_one({"U32", "S32", "U64", "S64"});
  const bool is_wide = format.ends_with("64");
  const bool is_upper = t.take("HI");
  const Location target = t.next_register();
  const Value low = t.integer();
  Value count = t.integer();
  const Value high = t.integer();
  if (t.take("W")) count = t.both(count, t.word(is_wide ? 63 : 31));
  if (is_wide) {
    const char* text = is_left           ? "shl.b64 ^0, $0, #1"
                       : format == "S64" ? "shr.s64 ^0, $0, #1"
                                         : "shr.u64 ^0, $0, #1";
    const Value whole = t.pure(Type::k64, text, {t.pack(low, high), count});
    t.put(target, is_upper ? t.high(whole) : t.low(whole));
  } else if (is_left == is_upper) {
    t.put(target, t.pure(Type::k32, is_left ? kFunnelLeft : "shf.r.clamp.b32 ^0, #0, #1, #2",
                         {low, high, count}));
  } else if (is_left) {
    t.put(target, t.pure(Type::k32, kShiftLeft, {low, count}));
  } else {
    t.put(target, t.pure(Type::k32, format == "S32" ? kShiftRightSigned : "shr.u32 ^0, #0, #1",
                         {high, count}));
  }
}

void logic(Translation& t) {
  t.take("LUT");
  const Location tested = t.next_is(Operand::Kind::kPredicate) ? t.next_predicate_target() : kTrue;
  const Location target = t.next_register();
  const Value inputs[] = {t.integer(), t.integer(), t.integer()};
  const Value result = t.bitwise(static_cast<unsigned>(t.next_number()), inputs);
  const Value other = t.predicate();
  const std::string_view how = t.take("PAND") ? "AND" : "OR";
  t.put(target, result);
  if (tested != kTrue)
    t.put(tested, combined(t, how, t.compare({Comparison::kUnequal}, result, t.word(0)), other));
}

void permute(Translation& t) {
  const Location target = t.next_register();
  const std::vector<Value> arguments{t.integer(), t.integer(), t.integer()};
  t.put(target,
        t.pure(Type::k32, t.keep(t.spell("prmt.b32{F4E|B4E|RC8|ECL|ECR|RC16} ^0, #0, #2, #1")),
               arguments));
}

void integer_extreme(Translation& t) {
  const Location target = t.next_register();
  std::vector<Value> values;
  while (!t.next_is(Operand::Kind::kPredicate)) values.push_back(t.integer());
  require(values.size() >= 2, "an extreme of one number");
  if (t.instruction.opcode == "VIADDMNMX") {
    require(values.size() == 3 && !t.instruction.has("S16x2") && !t.instruction.has("U16x2"),
            "an unknown form of VIADDMNMX");
    values = {t.add(values[0], values[1]), values[2]};
  }
  t.put(target, extreme(t, t.spell("{RELU}{U32|S16x2|U16x2:.s32}"), values, t.predicate()));
}

void compare_integers(Translation& t) {
  constexpr std::string_view kRelations[] = {"LT", "EQ", "LE", "GT", "NE", "GE"};
  const auto* relation =
      std::ranges::find(kRelations, t.take_one({"LT", "EQ", "LE", "GT", "NE", "GE"}));
  const Comparison comparison{static_cast<Comparison::Relation>(relation - kRelations),
                              !t.take("U32")};
  const std::string_view how = t.take_one({"AND", "OR", "XOR"});
  const Location targets[] = {t.next_predicate_target(), t.next_predicate_target()};
  const Value a = t.integer();
  const Value b = t.integer();
  const Value other = t.predicate();
  const Value test =
      t.take("EX")
          ? t.add_node({.op = Op::kCompareUpper,
                        .type = Type::kPredicate,
                        .number = comparison.number(),
                        .text = "setp.upper ^0, #0, #1, #2",
                        .arguments = {a, b, t.operands_left() > 0 ? t.predicate() : t.truth(true)}})
          : t.compare(comparison, a, b);
  t.put(targets[0], combined(t, how, test, other));
  if (targets[1] != kTrue) t.put(targets[1], combined(t, how, t.invert(test), other));
}

void dot_product(Translation& t) {
  std::string name = t.take_one({"4A", "2A"}) == "4A" ? "dp4a" : t.spell("dp2a{LO|HI:!}");
  for (int i = 0; i < 2; ++i)
    name += t.take_one({"U8", "S8", "U16", "S16"})[0] == 'U' ? ".u32" : ".s32";
  const Location target = t.next_register();
  const std::vector<Value> arguments{t.integer(), t.integer(), t.integer()};
  t.put(target, t.pure(Type::k32, t.keep(name + " ^0, $0, $1, $2"), arguments));
}

constexpr Row kIntegerRows[] = {
    {"BMSK UBMSK", "bmsk{W=.wrap:.clamp}.b32", "i=ii"},
    {"BREV UBREV", "brev.b32", "i=i"},
    {"FLO UFLO", "bfind{SH=.shiftamt}{U32:.s32}", "i=i"},
    {"IABS", "abs.s32", "i=i"},
    {"POPC UPOPC", "popc.b32", "i=i"},
    {"SGXT USGXT", "szext{W=.wrap:.clamp}{U32:.s32}", "i=ii"},
    {"VABSDIFF", "sad{U32:.s32}", "i=iii"},
    {"VIADD", "add.s32", "i=ii"},
    {"IADD3 UIADD3", add_three},
    {"IMAD UIMAD", multiply_add},
    {"LEA ULEA", shift_and_add},
    {"SHF USHF", funnel_shift},
    {"LOP3 ULOP3", logic},
    {"PRMT UPRMT", permute},
    {"IMNMX VIMNMX VIMNMX3 VIADDMNMX", integer_extreme},
    {"ISETP UISETP", compare_integers},
    {"IDP", dot_product},
};

}  // namespace

std::span<const Row> integer_rows() { return kIntegerRows; }

}  // namespace cudnn_shim::lift
