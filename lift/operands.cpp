// An instruction's modifiers and operands, as values.
#include <algorithm>

#include "lift/translation.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

using Kind = Operand::Kind;
constexpr std::uint32_t kSignBit = 0x80000000;

void expect(bool condition, const Translation& at) {
  if (!condition) throw Refusal(concat("an unknown form of ", at.instruction.opcode));
}

bool is_bare(const Operand& operand) {
  return !operand.is_negated && !operand.is_inverted && !operand.is_absolute &&
         operand.text.empty();
}

// `sign_bits` has a bit for each number in the value.
Value with_float_sign(Translation& t, const Operand& operand, Value value, std::string_view format,
                      std::uint64_t sign_bits) {
  expect(!operand.is_inverted, t);
  const Type type = t.program[value].type;
  if (const auto bits = t.bits_in(value))
    return t.program.constant(type, (*bits & ~(operand.is_absolute ? sign_bits : 0)) ^
                                        (operand.is_negated ? sign_bits : 0));
  if (operand.is_absolute) value = t.pure(type, t.keep(concat("abs.", format, " ^0, $0")), {value});
  if (operand.is_negated) value = t.pure(type, t.keep(concat("neg.", format, " ^0, $0")), {value});
  return value;
}

}  // namespace

std::string_view Translation::take_any(std::initializer_list<std::string_view> choices,
                                       std::string_view otherwise) {
  auto& modifiers = instruction.modifiers;
  const auto found = std::ranges::find_first_of(modifiers, choices);
  if (found == modifiers.end()) return otherwise;
  const std::string_view modifier = *found;
  modifiers.erase(found);
  return modifier;
}

std::string_view Translation::take_one(std::initializer_list<std::string_view> choices) {
  const std::string_view modifier = take_any(choices);
  expect(!modifier.empty(), *this);
  return modifier;
}

std::string Translation::spell(std::string_view pattern) {
  std::string text;
  for (std::size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const std::size_t close = pattern.find('}');
    std::string_view choices = pattern.substr(open + 1, close - open - 1);
    text += pattern.substr(0, open);
    pattern.remove_prefix(close + 1);
    const std::size_t colon = choices.find(':');
    std::string chosen(colon != std::string_view::npos ? choices.substr(colon + 1) : "");
    for (choices = choices.substr(0, colon); !choices.empty();) {
      const std::string_view choice = choices.substr(0, choices.find('|'));
      choices.remove_prefix(std::min(choice.size() + 1, choices.size()));
      const std::size_t equals = choice.find('=');
      if (!take(choice.substr(0, equals))) continue;
      chosen = equals != std::string_view::npos ? std::string(choice.substr(equals + 1))
                                                : "." + to_lower(choice);
      break;
    }
    expect(chosen != "!", *this);
    text += chosen;
  }
  return text.append(pattern);
}

const Operand& Translation::next() {
  expect(operands_left() > 0, *this);
  return instruction.operands[taken_++];
}

bool Translation::next_is(Kind kind) const {
  return operands_left() > 0 && instruction.operands[taken_].kind == kind;
}

Location Translation::next_register() {
  const Operand& operand = next();
  expect(operand.kind == Kind::kRegister && is_bare(operand), *this);
  return operand.location;
}

Location Translation::next_predicate_target() {
  const Operand& operand = next();
  expect(operand.kind == Kind::kPredicate && is_bare(operand), *this);
  return operand.location;
}

std::int64_t Translation::next_number() {
  expect(next_is(Kind::kInteger), *this);
  return next().number;
}

std::string_view Translation::next_name() {
  expect(next_is(Kind::kName), *this);
  return next().text;
}

Value Translation::word_of(const Operand& operand, int index) {
  if (operand.kind == Kind::kRegister) return read(after(operand.location, index));
  if (operand.kind == Kind::kConstant) return constant_at(operand, 4 * index, "b32");
  expect(index == 0 && (operand.kind == Kind::kInteger || operand.kind == Kind::kReal), *this);
  if (operand.kind == Kind::kReal) return word(code.immediate_at(offset));
  const Cubin::Relocation* relocation = code.relocation_at(offset);
  if (relocation == nullptr ||
      static_cast<std::uint32_t>(operand.number) != code.immediate_at(offset) ||
      instruction.operands.size() != 2 ||
      (relocation->type != relocation::kLowHalf && relocation->type != relocation::kHighHalf))
    return word(operand.number);
  const Value address = address_of(*take_relocation(), operand.number);
  return relocation->type == relocation::kLowHalf ? low(address) : high(address);
}

Value Translation::predicate() {
  const Operand& operand = next();
  Value value = kNoValue;
  if (operand.text == "SIGN") {
    value = compare({Comparison::kLess, true}, word_of(operand), word(0));
  } else {
    expect(operand.kind == Kind::kPredicate && operand.text.empty(), *this);
    value = read(operand.location);
  }
  expect(!operand.is_negated && !operand.is_absolute, *this);
  return operand.is_inverted ? invert(value) : value;
}

Term Translation::term() {
  const Operand& operand = next();
  expect(operand.kind != Kind::kReal && !operand.is_absolute && operand.text.empty(), *this);
  const Value value = word_of(operand);
  return {operand.is_inverted ? invert(value) : value, operand.is_negated};
}

Value Translation::integer() {
  const Term only = term();
  return only.is_negated ? subtract(word(0), only.value) : only.value;
}

Value Translation::integer64() {
  const Operand& operand = next();
  expect(!operand.is_absolute && operand.text.empty(), *this);
  const Value low_word = word_of(operand);
  const Value value = pack(low_word, word_of(operand, 1));
  if (operand.is_negated) return subtract(program.constant(Type::k64, 0), value);
  return operand.is_inverted ? invert(value) : value;
}

Value Translation::real() {
  const Operand& operand = next();
  expect(operand.kind != Kind::kInteger && operand.text.empty(), *this);
  return with_float_sign(*this, operand, word_of(operand), "f32", kSignBit);
}

Value Translation::real_bits() {
  const Operand& operand = next();
  expect(operand.kind != Kind::kInteger && operand.text.empty() && !operand.is_inverted, *this);
  const Value value = word_of(operand);
  return differ(operand.is_absolute ? both(value, word(~kSignBit)) : value,
                word(operand.is_negated ? kSignBit : 0));
}

// An immediate is the upper word.
Value Translation::real64() {
  const Operand& operand = next();
  expect(operand.text.empty(), *this);
  const bool is_immediate = operand.kind == Kind::kReal;
  const Value low_word = is_immediate ? word(0) : word_of(operand);
  return with_float_sign(*this, operand, pack(low_word, word_of(operand, is_immediate ? 0 : 1)),
                         "f64", std::uint64_t{kSignBit} << 32U);
}

Value Translation::halves(std::string_view format) {
  const Operand& operand = next();
  Value value = word_of(operand);
  expect(operand.kind != Kind::kInteger, *this);
  if (operand.kind == Kind::kReal) {
    // It is printed as two numbers.
    expect(next().kind == Kind::kReal, *this);
  } else if (operand.text == "H0_H0" || operand.text == "H1_H1") {
    const Value chosen = operand.text == "H0_H0" ? low(value) : high(value);
    value = pack(chosen, chosen);
  } else if (operand.text == "F32") {
    const Value narrowed = pure(Type::k16, "cvt.rz.f16.f32 ^0, $0", {value});
    value = pack(narrowed, narrowed);
  } else if (!operand.text.empty()) {
    throw Refusal(concat("the selector ", operand.text, " of halves"));
  }
  return with_float_sign(*this, operand, value, format, 0x80008000);
}

Value Translation::half() {
  const Operand& operand = next();
  const bool is_upper = operand.text == "H1" || operand.text == "H1_H1";
  expect((operand.kind == Kind::kRegister || operand.kind == Kind::kConstant) &&
             (is_upper || operand.text.empty() || operand.text == "H0_H0"),
         *this);
  const Value both_halves = word_of(operand);
  return with_float_sign(*this, operand, is_upper ? high(both_halves) : low(both_halves), "f16",
                         0x8000);
}

}  // namespace cudnn_shim::lift
