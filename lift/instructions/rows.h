// What each machine instruction means. To add one, add a row to the file of its family.
#pragma once

#include "lift/translation.h"

namespace cudnn_shim::lift {

struct Row {
  // One PTX instruction. Its name is a pattern for Translation::spell. The letters say what the
  // result and then each operand is: i an integer, f a float, d a double.
  constexpr Row(std::string_view names, std::string_view name_in_ptx, std::string_view letters)
      : opcodes(names), ptx(name_in_ptx), operands(letters) {}
  // Anything else.
  constexpr Row(std::string_view names, void (*function)(Translation&))
      : opcodes(names), translate(function) {}

  // Each thread keeps its own copy of the uniform registers, so a U form shares the plain one's
  // row.
  std::string_view opcodes;
  std::string_view ptx;
  std::string_view operands;
  void (*translate)(Translation&) = nullptr;
};

std::span<const Row> control_rows();
std::span<const Row> conversion_rows();
std::span<const Row> float_rows();
std::span<const Row> half_rows();
std::span<const Row> integer_rows();
std::span<const Row> matrix_rows();
std::span<const Row> memory_rows();
std::span<const Row> move_rows();
std::span<const Row> texture_rows();
std::span<const Row> warp_rows();

// Translates the current instruction.
void apply_row(Translation& t);

// The rest is what several families share.

// Takes AND, OR or XOR, and combines the two by it.
Value combined(Translation& t, std::string_view how, Value test, Value other);
// The relation of a comparison of floating-point numbers, such as ".ltu".
std::string float_relation(Translation& t);
// "min" + suffix if the predicate holds, or else "max" + suffix.
Value extreme(Translation& t, const std::string& suffix, std::span<const Value> values,
              Value is_least);
// "{$2, $3}" for 2 and 2. `mark` is '$' for arguments and '^' for results.
std::string vector_of(char mark, std::size_t first, std::size_t count);
// So many registers in a row.
void append_registers(Translation& t, std::vector<Value>& values, Location first, int count);
std::vector<Translation::Target> targets_from(Location first, int count);

enum class Space : std::uint8_t { kGeneric, kGlobal, kShared, kLocal };
// Takes an address, as a base and an offset for "[$0+#1]".
std::vector<Value> address_in(Translation& t, Space space);

}  // namespace cudnn_shim::lift
