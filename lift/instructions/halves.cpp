// Pairs of 16-bit floats.
#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

std::string_view pair_format(Translation& t) { return t.take("BF16_V2") ? "bf16x2" : "f16x2"; }

bool is_negative_zero(Translation& t, Value pair) { return t.bits_in(pair) == 0x80008000; }

Value half_result(Translation& t, std::string_view name, int count) {
  const std::string_view format = pair_format(t);
  std::string text = concat(name, t.spell(".rn{FTZ}{SAT}{RELU}."), format, " ^0");
  std::vector<Value> values;
  for (int i = 0; i < count; ++i) {
    values.push_back(t.halves(format));
    text += concat(", $", i);
  }
  // The compiler converts a half by adding -0 to it.
  if (text.starts_with("add.rn.f16x2") && t.instruction.has("F32")) {
    if (is_negative_zero(t, values[0])) return values[1];
    if (is_negative_zero(t, values[1])) return values[0];
  }
  // So it loads a constant on an idle unit: -0 * 0 + c is c, unless that is a NaN.
  const auto is_number = [](std::uint64_t half) { return (half & 0x7FFFU) <= 0x7C00U; };
  if (const auto addend = t.bits_in(values.back());
      text.starts_with("fma.rn.f16x2") && is_negative_zero(t, values[0]) &&
      t.bits_in(values[1]) == 0 && addend && is_number(*addend) && is_number(*addend >> 16U))
    return values.back();
  return t.pure(Type::k32, t.keep(text), values);
}

// With F32, the compiler has joined the operation and a conversion of its lower half.
void half_arithmetic(Translation& t, std::string_view name, int count) {
  // It only chooses the unit that computes.
  t.take("MMA");
  const bool is_bfloat = t.instruction.has("BF16_V2");
  const Location target = t.next_register();
  const Value result = half_result(t, name, count);
  t.put(target, !is_bfloat && t.take("F32")
                    ? t.pure(Type::k32, "cvt.f32.f16 ^0, $0", {t.low(result)})
                    : result);
}

void half_extreme(Translation& t) {
  const std::string_view format = pair_format(t);
  const Location target = t.next_register();
  const Value values[] = {t.halves(format), t.halves(format)};
  t.put(target, extreme(t, concat(t.spell("{FTZ}{NAN=.NaN}."), format), values, t.predicate()));
}

// The outcomes for the lower and the upper halves.
std::array<Value, 2> half_tests(Translation& t, std::string_view format) {
  const std::string relation = float_relation(t);
  std::vector<Value> values{t.halves(format), t.halves(format)};
  constexpr Type kOutcomes[] = {Type::kPredicate, Type::kPredicate};
  const Value first = t.with_results(
      {.op = Op::kPure,
       .text = t.keep(concat("setp", relation, t.spell("{FTZ}."), format, " ^0|^1, $0, $1")),
       .arguments = std::move(values)},
      kOutcomes);
  const std::string_view how = t.take_one({"AND", "OR", "XOR"});
  const Value other = t.predicate();
  return {combined(t, how, first, other), combined(t, how, first + 1, other)};
}

void compare_halves(Translation& t) {
  const Location targets[] = {t.next_predicate_target(), t.next_predicate_target()};
  const auto tests = half_tests(t, pair_format(t));
  for (int i = 0; i < 2; ++i) t.put(targets[i], tests[i]);
}

void compare_halves_to_word(Translation& t) {
  const std::string_view format = pair_format(t);
  const Location target = t.next_register();
  const auto tests = half_tests(t, format);
  const std::uint32_t one = !t.take("BF") ? 0xFFFF : format == "f16x2" ? 0x3C00 : 0x3F80;
  const Value lower = t.select(tests[0], t.word(one), t.word(0));
  t.put(target, t.either(lower, t.select(tests[1], t.word(one << 16U), t.word(0))));
}

constexpr Row kHalfRows[] = {
    {"HADD2", [](Translation& t) { half_arithmetic(t, "add", 2); }},
    {"HMUL2", [](Translation& t) { half_arithmetic(t, "mul", 2); }},
    {"HFMA2", [](Translation& t) { half_arithmetic(t, "fma", 3); }},
    {"HMNMX2", half_extreme},
    {"HSETP2", compare_halves},
    {"HSET2", compare_halves_to_word},
};

}  // namespace

std::span<const Row> half_rows() { return kHalfRows; }

}  // namespace cudnn_shim::lift
