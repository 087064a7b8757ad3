#include "lift/instructions/rows.h"

#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

const Row& row_of(std::string_view opcode) {
  static const auto rows = [] {
    std::map<std::string, const Row*, std::less<>> all;
    for (const auto family :
         {control_rows(), conversion_rows(), float_rows(), half_rows(), integer_rows(),
          matrix_rows(), memory_rows(), move_rows(), texture_rows(), warp_rows()}) {
      for (const Row& row : family) {
        for (const std::string& name : split(row.opcodes, " ")) all.emplace(name, &row);
      }
    }
    return all;
  }();
  const auto found = rows.find(opcode);
  if (found == rows.end()) throw Refusal(concat("the opcode ", opcode));
  return *found->second;
}

}  // namespace

void apply_row(Translation& t) {
  const Row& row = row_of(t.instruction.opcode);
  if (row.translate != nullptr) return row.translate(t);
  const Location target = t.next_register();
  std::string text = t.spell(row.ptx) + " ^0";
  std::vector<Value> arguments;
  for (const char letter : row.operands.substr(2)) {
    text += concat(letter == 'i' ? ", $" : ", ~", arguments.size());
    arguments.push_back(letter == 'i' ? t.integer() : letter == 'f' ? t.real() : t.real64());
  }
  const bool is_wide = row.operands[0] == 'd';
  const Value result = t.pure(is_wide ? Type::k64 : Type::k32, t.keep(text), std::move(arguments));
  is_wide ? t.put64(target, result) : t.put(target, result);
}

Value combined(Translation& t, std::string_view how, Value test, Value other) {
  return how == "AND"  ? t.both(test, other)
         : how == "OR" ? t.either(test, other)
                       : t.differ(test, other);
}

std::string float_relation(Translation& t) {
  return t.spell("{LT|EQ|LE|GT|NE|GE|LTU|EQU|LEU|GTU|NEU|GEU|NUM|NAN:!}");
}

Value extreme(Translation& t, const std::string& suffix, std::span<const Value> values,
              Value is_least) {
  const auto of_all = [&](const char* name) {
    Value result = values[0];
    for (const Value value : values.subspan(1))
      result = t.pure(Type::k32, t.keep(concat(name, suffix, " ^0, $0, $1")), {result, value});
    return result;
  };
  if (const auto known = t.bits_in(is_least)) return of_all(*known != 0 ? "min" : "max");
  const Value least = of_all("min");
  return t.select(is_least, least, of_all("max"));
}

std::string vector_of(char mark, std::size_t first, std::size_t count) {
  std::string text = "{";
  for (std::size_t i = 0; i < count; ++i)
    text += concat(i == 0 ? "" : ", ", std::string(1, mark), first + i);
  return text + "}";
}

void append_registers(Translation& t, std::vector<Value>& values, Location first, int count) {
  for (int i = 0; i < count; ++i) values.push_back(t.read(after(first, i)));
}

std::vector<Translation::Target> targets_from(Location first, int count) {
  std::vector<Translation::Target> targets;
  targets.reserve(count);
  for (int i = 0; i < count; ++i) targets.push_back({after(first, i)});
  return targets;
}

}  // namespace cudnn_shim::lift
