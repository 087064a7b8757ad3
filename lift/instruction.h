// One machine instruction, parsed from the decoder's text.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace cudnn_shim::lift {

inline constexpr std::uint32_t kInstructionBytes = 16;

// Where a thread keeps a value: a register, or something that the lifter treats as one.
using Location = std::uint16_t;
inline constexpr Location kZero = 255;  // RZ and URZ. R0 to R254 come before it
inline constexpr Location kFirstUniform = 256;
inline constexpr Location kFirstPredicate = 320;
inline constexpr Location kTrue = 327;  // PT and UPT
inline constexpr Location kFirstUniformPredicate = 328;
inline constexpr Location kBarrierVote = 335;
inline constexpr Location kBarrierCount = 336;
// The lanes of the warp that the machine code would run together with this thread.
inline constexpr Location kGroup = 337;
// Words of the kernel's parameters that its subroutines read.
inline constexpr Location kFirstAmbient = 338;
inline constexpr Location kLocations = 448;
using Locations = std::bitset<kLocations>;

inline bool holds_predicate(Location location) {
  return location >= kFirstPredicate && location <= kBarrierVote;
}
std::string name_of(Location location);

struct Operand {
  enum class Kind : std::uint8_t {
    kRegister,
    kPredicate,
    kInteger,
    kReal,  // its bits are in the instruction, since the text of a NaN loses them
    kConstant,
    kAddress,
    kName
  };
  // A register inside brackets.
  struct Term {
    Location location = kZero;
    std::string_view suffix;
  };

  Kind kind = Kind::kName;
  bool is_negated = false;
  bool is_inverted = false;  // by ~ or !
  bool is_absolute = false;
  Location location = kZero;
  std::int64_t number = 0;  // the value, or the offset inside brackets
  std::int64_t bank = 0;
  std::array<Term, 2> terms{};
  std::string_view text;  // a name, or else the suffix, such as "H0_H0"
};

// It refers to the text that it was parsed from.
struct Instruction {
  Location guard = kTrue;
  bool is_guard_inverted = false;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;

  bool has(std::string_view modifier) const;
};

std::string_view opcode_in(std::string_view text);
// Throws Refusal.
Instruction parse_instruction(std::string_view text);

}  // namespace cudnn_shim::lift
