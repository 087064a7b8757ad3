// Floats and doubles. Every operation names its rounding, so that none is fused with another.
#include <bit>

#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

void multiply_floats(Translation& t) {
  const std::string rounding = t.spell("{RM|RP|RZ:.rn}");
  const std::string flushing = t.spell("{FTZ}");
  const std::string how = rounding + flushing + t.spell("{SAT}");
  const std::string_view scale = t.take_any({"M2", "M4", "M8", "D2", "D4", "D8"});
  const Location target = t.next_register();
  const std::vector<Value> factors{t.real(), t.real()};
  if (scale.empty())
    return t.put(target, t.pure(Type::k32, t.keep(concat("mul", how, ".f32 ^0, ~0, ~1")), factors));
  // The scaled product is exact as a double, so it is rounded once.
  const double power = scale[1] - '0';
  Value product = t.program.constant(
      Type::k64, std::bit_cast<std::uint64_t>(scale[0] == 'M' ? power : 1 / power));
  for (const Value factor : factors) {
    const Value wide =
        t.pure(Type::k64, t.keep(concat("cvt", flushing, ".f64.f32 ^0, $0")), {factor});
    product = t.pure(Type::k64, "mul.rn.f64 ^0, ~0, ~1", {wide, product});
  }
  t.put(target, t.pure(Type::k32, t.keep(concat("cvt", how, ".f32.f64 ^0, $0")), {product}));
}

void float_extreme(Translation& t) {
  const Location target = t.next_register();
  const Value values[] = {t.real(), t.real()};
  t.put(target, extreme(t, t.spell("{FTZ}{NAN=.NaN}.f32"), values, t.predicate()));
}

Value float_test(Translation& t) {
  const std::string relation = float_relation(t);
  const std::vector<Value> values{t.real(), t.real()};
  return t.pure(Type::kPredicate, t.keep(concat("setp", relation, t.spell("{FTZ}.f32 ^0, ~0, ~1"))),
                values);
}

void compare_floats(Translation& t) {
  const Location targets[] = {t.next_predicate_target(), t.next_predicate_target()};
  const Value test = float_test(t);
  const Value other = t.predicate();
  const std::string_view how = t.take_one({"AND", "OR", "XOR"});
  t.put(targets[0], combined(t, how, test, other));
  if (targets[1] != kTrue) t.put(targets[1], combined(t, how, t.invert(test), other));
}

void compare_floats_to_word(Translation& t) {
  const Location target = t.next_register();
  const Value test = float_test(t);
  const Value holds = combined(t, t.take_one({"AND", "OR", "XOR"}), test, t.predicate());
  t.put(target, t.select(holds, t.word(t.take("BF") ? std::bit_cast<std::uint32_t>(1.0F) : ~0U),
                         t.word(0)));
}

// With MIN or MAX, the results are whether the first is the extreme, and whether both are NaN.
void compare_doubles(Translation& t) {
  const Location targets[] = {t.next_predicate_target(), t.next_predicate_target()};
  const Value a = t.real64();
  const Value b = t.real64();
  const Value other = t.predicate();
  Value tests[2];
  if (const std::string_view name = t.take_any({"MIN", "MAX"}); !name.empty()) {
    const Value chosen =
        t.pure(Type::k64, name == "MIN" ? "min.f64 ^0, ~0, ~1" : "max.f64 ^0, ~0, ~1", {a, b});
    tests[0] = t.compare({Comparison::kEqual}, chosen, a);
    tests[1] = t.pure(Type::kPredicate, "setp.nan.f64 ^0, $0, $0", {chosen});
  } else {
    tests[0] = t.pure(Type::kPredicate,
                      t.keep(concat("setp", float_relation(t), ".f64 ^0, ~0, ~1")), {a, b});
    tests[1] = t.invert(tests[0]);
  }
  const std::string_view how = t.take_one({"AND", "OR", "XOR"});
  for (int i = 0; i < 2; ++i) t.put(targets[i], combined(t, how, tests[i], other));
}

// It asks for a division's slow path, which is right for all inputs. We ask for that unless both
// lie between 2^-50 and 2^50, where no step of the quick path can overflow or underflow.
void check_division(Translation& t) {
  constexpr std::uint32_t kExponentUnit = 1U << 23U;
  const Location target = t.next_predicate_target();
  Value is_far = t.truth(false);
  for (int i = 0; i < 2; ++i) {
    const Value above_least =
        t.subtract(t.both(t.real_bits(), t.word(0x7FFFFFFF)), t.word((127 - 50) * kExponentUnit));
    is_far = t.either(is_far,
                      t.compare({Comparison::kGreater}, above_least, t.word(100 * kExponentUnit)));
  }
  t.put(target, is_far);
}

void approximate(Translation& t) {
  const Location target = t.next_register();
  if (const std::string_view name = t.take_any({"RCP64H", "RSQ64H"}); !name.empty()) {
    const char* text =
        name == "RCP64H" ? "rcp.approx.ftz.f64 ^0, $0" : "rsqrt.approx.ftz.f64 ^0, $0";
    t.put(target, t.high(t.pure(Type::k64, text, {t.pack(t.word(0), t.real_bits())})));
  } else if (const std::string_view wave = t.take_any({"SIN", "COS"}); !wave.empty()) {
    t.put(target, t.add_node({.op = Op::kOfTurns,
                              .type = Type::k32,
                              .text = wave == "SIN" ? "sin.turns ^0, ~0" : "cos.turns ^0, ~0",
                              .arguments = {t.real()}}));
  } else if (t.take("F16")) {
    t.put(target,
          t.widen(t.pure(Type::k16, t.keep(t.spell("{EX2=ex2|TANH=tanh:!}.approx.f16 ^0, $0")),
                         {t.half()})));
  } else {
    const std::string function =
        t.take("TANH") ? "tanh.approx"
                       : t.spell("{RCP=rcp|RSQ=rsqrt|SQRT=sqrt|EX2=ex2|LG2=lg2:!}.approx.ftz");
    t.put(target, t.pure(Type::k32, t.keep(function + ".f32 ^0, $0"), {t.real()}));
  }
}

constexpr Row kFloatRows[] = {
    {"FADD", "add{RM|RP|RZ:.rn}{FTZ}{SAT}.f32", "f=ff"},
    {"FFMA", "fma{RM|RP|RZ:.rn}{FTZ}{SAT}.f32", "f=fff"},
    {"DADD", "add{RM|RP|RZ:.rn}.f64", "d=dd"},
    {"DMUL", "mul{RM|RP|RZ:.rn}.f64", "d=dd"},
    {"DFMA", "fma{RM|RP|RZ:.rn}.f64", "d=ddd"},
    {"FMUL", multiply_floats},
    {"FMNMX", float_extreme},
    {"FSETP", compare_floats},
    {"FSET", compare_floats_to_word},
    {"DSETP", compare_doubles},
    {"FCHK", check_division},
    {"MUFU", approximate},
};

}  // namespace

std::span<const Row> float_rows() { return kFloatRows; }

}  // namespace cudnn_shim::lift
