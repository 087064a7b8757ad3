#include "lift/instruction.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "lift/refusal.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr const char* kUnreadable = "an operand of an unknown form";

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

// The text before the separator, which is taken from `text` with it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = std::min(text.find(separator), text.size());
  const std::string_view piece = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return piece;
}

std::optional<std::uint64_t> digits_in(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::int64_t hexadecimal_in(std::string_view text) {
  const bool is_negative = skip(text, "-");
  require(skip(text, "0x"), kUnreadable);
  const auto number = digits_in(text, 16);
  require(number.has_value(), kUnreadable);
  return static_cast<std::int64_t>(is_negative ? -*number : *number);
}

std::optional<Location> location_named(std::string_view name) {
  const bool is_uniform = skip(name, "U");
  if (name == "RZ") return kZero;
  if (name == "PT") return kTrue;
  const bool is_predicate = skip(name, "P");
  if (!is_predicate && !skip(name, "R")) return std::nullopt;
  const auto number = digits_in(name, 10);
  if (!number || *number >= (is_predicate ? 7U : is_uniform ? 63U : kZero)) return std::nullopt;
  if (is_predicate) return (is_uniform ? kFirstUniformPredicate : kFirstPredicate) + *number;
  return (is_uniform ? kFirstUniform : 0) + *number;
}

// "[R2.64+UR4+-0x10]"
void parse_brackets(std::string_view& text, Operand& operand) {
  require(skip(text, "[") && text.find(']') != std::string_view::npos, kUnreadable);
  std::size_t count = 0;
  for (std::string_view inside = take_until(text, ']'); !inside.empty();) {
    std::string_view term = take_until(inside, '+');
    if (term.starts_with('0') || term.starts_with('-')) {
      operand.number = static_cast<std::int32_t>(hexadecimal_in(term));
      require(inside.empty(), kUnreadable);
      continue;
    }
    const auto location = location_named(take_until(term, '.'));
    require(location && *location < kFirstPredicate && count < operand.terms.size(), kUnreadable);
    operand.terms[count++] = {*location, term};
  }
}

bool is_real(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text == "INF" || text == "QNAN" || text == "SNAN" ||
         (!text.empty() && text.find_first_not_of("0123456789.e+-") == std::string_view::npos);
}

Operand parse_operand(std::string_view text) {
  using Kind = Operand::Kind;
  Operand operand;
  if (text.starts_with("0x") || text.starts_with("-0x")) {
    operand.kind = Kind::kInteger;
    operand.number = hexadecimal_in(text);
    return operand;
  }
  if (is_real(text)) {
    operand.kind = Kind::kReal;
    return operand;
  }
  const std::string_view whole = text;
  operand.is_negated = skip(text, "-");
  operand.is_inverted = skip(text, "~") || skip(text, "!");
  operand.is_absolute = skip(text, "|");
  // It holds the cache policy, which changes no result.
  if (skip(text, "desc[")) take_until(text, ']');
  if (text.starts_with('[')) {
    operand.kind = Kind::kAddress;
    parse_brackets(text, operand);
  } else if (skip(text, "c[")) {
    operand.kind = Kind::kConstant;
    operand.bank = hexadecimal_in(take_until(text, ']'));
    skip(text, " ");
    parse_brackets(text, operand);
  } else {
    const std::string_view name = text.substr(0, text.find_first_of(".|"));
    const auto location = location_named(name);
    if (!location) return {.text = whole};
    operand.kind = holds_predicate(*location) ? Kind::kPredicate : Kind::kRegister;
    operand.location = *location;
    text.remove_prefix(name.size());
  }
  if (operand.is_absolute && !skip(text, "|")) {
    require(text.ends_with('|'), kUnreadable);
    text.remove_suffix(1);
  }
  require(text.empty() || skip(text, "."), kUnreadable);
  operand.text = text;
  return operand;
}

// Commas and spaces both separate, except inside braces and between two pairs of brackets.
std::size_t length_of_operand(std::string_view text) {
  if (text.starts_with('{')) return std::min(text.find('}'), text.size() - 1) + 1;
  std::size_t end = text.find_first_of(", ");
  if (end != std::string_view::npos && text.substr(end - 1).starts_with("] ["))
    end = text.find_first_of(", ", end + 1);
  return std::min(end, text.size());
}

}  // namespace

std::string name_of(Location location) {
  if (location < kFirstUniform) return concat("R", location);
  if (location < kFirstPredicate) return concat("UR", location - kFirstUniform);
  if (location < kFirstUniformPredicate) return concat("P", location - kFirstPredicate);
  if (location < kBarrierVote) return concat("UP", location - kFirstUniformPredicate);
  if (location < kGroup) return location == kBarrierVote ? "barrier_vote" : "barrier_count";
  return location == kGroup ? "group" : concat("ambient", location - kFirstAmbient);
}

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::string_view opcode_in(std::string_view text) {
  if (text.starts_with('@')) take_until(text, ' ');
  return text.substr(0, text.find_first_of(". "));
}

Instruction parse_instruction(std::string_view text) {
  Instruction instruction;
  if (skip(text, "@")) {
    instruction.is_guard_inverted = skip(text, "!");
    const auto guard = location_named(take_until(text, ' '));
    require(guard && holds_predicate(*guard), kUnreadable);
    instruction.guard = *guard;
  }
  std::string_view name = take_until(text, ' ');
  instruction.opcode = take_until(name, '.');
  while (!name.empty()) instruction.modifiers.push_back(take_until(name, '.'));
  instruction.operands.reserve(8);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(", "), text.size()));
    if (text.empty()) return instruction;
    const std::size_t length = length_of_operand(text);
    instruction.operands.push_back(parse_operand(text.substr(0, length)));
    text.remove_prefix(length);
  }
}

}  // namespace cudnn_shim::lift
