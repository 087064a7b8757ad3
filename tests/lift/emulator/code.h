// PTX, parsed for running.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "tests/lift/emulator/emulator.h"

namespace cudnn_shim::test::emulator {

using Bits = std::uint64_t;

inline constexpr Bits kFirstShared = 1024;
inline constexpr Bits kFirstFunction = 0x70000000;

struct Format {
  char kind = 'b';  // as PTX has it, but 'g' for bfloat16 and 'p' for a predicate
  int bits = 32;
  bool is_pair = false;

  bool is_float() const { return kind == 'f' || kind == 'g'; }
  int bytes() const { return bits / (is_pair ? 4 : 8); }
};

struct Operand {
  enum class Kind : std::uint8_t { kSink, kRegister, kNumber, kInFrame, kSpecial, kList, kAddress };

  Kind kind = Kind::kSink;
  bool is_negated = false;
  Bits number = 0;  // a register's slot, a value, or an offset
  std::string name{};
  std::vector<Operand> parts{};
};

struct Statement {
  std::string text;
  std::string name;
  std::vector<std::string> modifiers;
  std::vector<Format> formats;
  Operand guard;
  std::vector<Operand> operands;
  // Computes the first operand from the others, if it is an instruction of that kind.
  Bits (*compute)(const Statement&, const Bits*) = nullptr;

  bool has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
};

struct Routine {
  struct Parameter {
    Bits place;
    Bits size;
  };

  std::string name;
  std::vector<Parameter> parameters;  // in the frame, but those of a kernel among the constants
  std::vector<Parameter> results;
  std::vector<Statement> statements;
  std::size_t registers = 0;
  Bits frame_bytes = 0;
};

struct Code {
  std::vector<Routine> routines;
  std::string constants = std::string(16, '\0');
  std::map<std::string, Bits> addresses;
  // Where static shared memory ends, and dynamic begins.
  Bits shared_end = kFirstShared;
};

Code parse(const std::string& ptx, GlobalMemory& memory);

// Null if the instruction is no plain function of its operands.
Bits (*computation_of(const Statement& statement))(const Statement&, const Bits*);
bool compare(const Statement& statement, Format format, Bits a, Bits b);
Bits add_floats(Format format, Bits a, Bits b, bool flushes);

inline Bits low_bits(Bits value, int count) {
  return count >= 64 ? value : value & ((Bits{1} << count) - 1);
}
inline std::int64_t sign_extended(Bits value, int count) {
  return static_cast<std::int64_t>(value << (64 - count)) >> (64 - count);
}
inline Bits extended(Bits value, Format format) {
  return format.kind == 's' ? sign_extended(value, format.bits)
                            : low_bits(value, 8 * format.bytes());
}

}  // namespace cudnn_shim::test::emulator
