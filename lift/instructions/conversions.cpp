// Conversions between the formats of numbers.
#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr std::string_view kRounding = "{RM|RP|RZ:.rn}";
constexpr std::string_view kRoundingToInteger = "{TRUNC=.rzi|FLOOR=.rmi|CEIL=.rpi:.rni}{FTZ}";

std::string_view integer_format(Translation& t) {
  return t.take_any({"U8", "S8", "U16", "S16", "U32", "S32", "U64", "S64"}, "S32");
}

std::string_view float_format(Translation& t) {
  return t.take_any({"F16", "BF16", "F32", "F64"}, "F32");
}

Value float_in(Translation& t, std::string_view format) {
  require(format != "BF16", "a conversion from bfloat16");
  return format == "F16" ? t.half() : format == "F32" ? t.real() : t.real64();
}

void put_converted(Translation& t, Location target, const std::string& how, std::string_view to,
                   std::string_view from, Value value) {
  const Type type = to.ends_with("64") ? Type::k64 : to.ends_with("F16") ? Type::k16 : Type::k32;
  const Value result =
      t.pure(type, t.keep(to_lower(concat("cvt", how, ".", to, ".", from, " ^0, $0"))), {value});
  if (type == Type::k64) return t.put64(target, result);
  t.put(target, type == Type::k16 ? t.widen(result) : result);
}

void float_to_float(Translation& t) {
  const std::string_view to = float_format(t);
  const std::string_view from = float_format(t);
  require(to != from, "a conversion to the same format");
  const bool narrows = to.substr(to.size() - 2) < from.substr(from.size() - 2);
  const Location target = t.next_register();
  const std::string rounding = narrows ? t.spell(kRounding) : "";
  put_converted(t, target, rounding + t.spell("{FTZ}"), to, from, float_in(t, from));
}

void round_float(Translation& t) {
  const std::string_view format = float_format(t);
  const Location target = t.next_register();
  put_converted(t, target, t.spell(kRoundingToInteger), format, format, float_in(t, format));
}

void float_to_integer(Translation& t) {
  const std::string_view to = integer_format(t);
  const std::string_view from = float_format(t);
  // PTX turns a NaN into zero just where neither format has 64 bits.
  require(t.take("NTZ") == (!to.ends_with("64") && from != "F64"),
          "a conversion that treats NaN unlike PTX");
  const Location target = t.next_register();
  put_converted(t, target, t.spell(kRoundingToInteger), to, from, float_in(t, from));
}

Value selected_part(Translation& t) {
  constexpr std::pair<std::string_view, int> kShifts[] = {
      {"", 0}, {"B1", 8}, {"B2", 16}, {"B3", 24}, {"H1", 16}};
  const Operand& source = t.next();
  for (const auto& [name, shift] : kShifts) {
    if (name != source.text || source.is_negated || source.is_inverted || source.is_absolute)
      continue;
    const Value value = t.word_of(source);
    return shift == 0 ? value : t.pure(Type::k32, "shr.u32 ^0, #0, #1", {value, t.word(shift)});
  }
  throw Refusal("an unknown part of an integer");
}

void integer_to_float(Translation& t) {
  const std::string_view to = float_format(t);
  const std::string_view from = integer_format(t);
  const Location target = t.next_register();
  put_converted(t, target, t.spell(kRounding), to, from,
                from.ends_with("64") ? t.integer64() : selected_part(t));
}

void saturate_integer(Translation& t) {
  const std::string_view to = integer_format(t);
  t.take_one({"S32"});
  t.take_one({"SAT"});
  const Location target = t.next_register();
  put_converted(t, target, ".sat", to, "S32", t.integer());
}

// With PACK_AB, the first operand becomes the upper half. With MERGE_C it becomes the lower, and
// the lower half of the second moves up.
void floats_to_halves(Translation& t) {
  const Location target = t.next_register();
  t.take("F32");
  const bool merges = t.take_one({"PACK_AB", "MERGE_C"}) == "MERGE_C";
  const std::string how = t.spell("{RZ:.rn}{RELU}");
  const std::string format = t.spell("{BF16|F16:.f16}");
  const std::string_view of_one = t.keep(concat("cvt", how, format, ".f32 ^0, $0"));
  if (merges) {
    const Value converted = t.pure(Type::k16, of_one, {t.real()});
    return t.put(target, t.pack(converted, t.low(t.integer())));
  }
  const std::vector<Value> values{t.real(), t.real()};
  if (t.kernel.architecture >= 80)
    return t.put(
        target, t.pure(Type::k32, t.keep(concat("cvt", how, format, "x2.f32 ^0, $0, $1")), values));
  const Value lower = t.pure(Type::k16, of_one, {values[1]});
  t.put(target, t.pack(lower, t.pure(Type::k16, of_one, {values[0]})));
}

// It could pack two and merge a third. The compiler uses it for one.
void float_to_byte(Translation& t) {
  for (const std::string_view required : {"U8", "F32", "NTZ"}) t.take_one({required});
  const Location target = t.next_register();
  const Location upper = t.next_register();
  const Value value = t.real();
  require(upper == kZero && t.next_register() == kZero, "several floats as bytes");
  put_converted(t, target, t.spell("{TRUNC=.rzi:.rni}"), "U8", "F32", value);
}

constexpr Row kConversionRows[] = {
    {"F2F", float_to_float},        {"FRND", round_float},     {"F2I", float_to_integer},
    {"I2F I2FP", integer_to_float}, {"I2I", saturate_integer}, {"F2FP", floats_to_halves},
    {"F2IP", float_to_byte},
};

}  // namespace

std::span<const Row> conversion_rows() { return kConversionRows; }

}  // namespace cudnn_shim::lift
