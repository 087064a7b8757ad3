// Moves, choices, special registers, and predicates as bits.
#include <algorithm>

#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr struct {
  std::string_view name;
  std::string_view ptx;
  Spread spread = Spread::kVaries;
} kSpecialRegisters[] = {
    {"SR_TID.X", "%tid.x"},
    {"SR_TID.Y", "%tid.y"},
    {"SR_TID.Z", "%tid.z"},
    {"SR_CTAID.X", "%ctaid.x", Spread::kUniform},
    {"SR_CTAID.Y", "%ctaid.y", Spread::kUniform},
    {"SR_CTAID.Z", "%ctaid.z", Spread::kUniform},
    {"SR_LANEID", "%laneid"},
    {"SR_EQMASK", "%lanemask_eq"},
    {"SR_LTMASK", "%lanemask_lt"},
    {"SR_LEMASK", "%lanemask_le"},
    {"SR_GTMASK", "%lanemask_gt"},
    {"SR_GEMASK", "%lanemask_ge"},
    {"SR_VIRTUALSMID", "%smid"},
    {"SR_CLOCKLO", "%clock"},
};

constexpr std::string_view kZeroRegisters[] = {
    "SRZ",
    "SR_CgaCtaId",   // a kernel with clusters is refused, so each block is the first of its own
    "SR_SWINLO",     // reading SR_SWINHI checks it
    "SR_LMEMHIOFF",  // the end of the stack, for a check that ours is large enough to pass
};

void move(Translation& t) {
  const Location target = t.next_register();
  t.put(target, t.integer());
}

// The compiler knows that the lanes agree. Where it asks, it only chooses between two right paths.
void to_uniform(Translation& t) {
  if (t.next_is(Operand::Kind::kPredicate))
    t.put(t.next_predicate_target(),
          t.unknown(Type::kPredicate, "a test of whether the lanes agree"));
  move(t);
}

template <Value (Translation::*operand)()>
void choose(Translation& t) {
  const Location target = t.next_register();
  const Value yes = (t.*operand)();
  const Value no = (t.*operand)();
  t.put(target, t.select(t.predicate(), yes, no));
}

void read_special(Translation& t) {
  const Location target = t.next_register();
  const std::string_view name = t.next_name();
  if (std::ranges::count(kZeroRegisters, name) != 0) return t.put(target, t.word(0));
  if (name == "SR_SWINHI") return t.put(target, t.upper_half_of_shared_window());
  for (const auto& special : kSpecialRegisters) {
    if (special.name != name) continue;
    const std::string_view text = t.keep(concat("mov.u32 ^0, ", special.ptx));
    if (name == "SR_CLOCKLO") return t.run(Op::kEffect, text, {}, {{target}});
    return t.put(target, t.pure(Type::k32, text, {}, special.spread));
  }
  throw Refusal(concat("the special register ", name));
}

void read_wide_special(Translation& t) {
  if (t.take("32")) return read_special(t);
  const Location target = t.next_register();
  const std::string_view name = t.next_name();
  if (name == "SRZ") return t.put64(target, t.program.constant(Type::k64, 0));
  if (name != "SR_CLOCKLO" && name != "SR_GLOBALTIMERLO")
    throw Refusal(concat("the special register ", name));
  t.run(Op::kEffect, name == "SR_CLOCKLO" ? "mov.u64 ^0, %clock64" : "mov.u64 ^0, %globaltimer", {},
        {{target, Type::k64}});
}

void load_constant(Translation& t) {
  const Location target = t.next_register();
  const Operand& source = t.next();
  require(!source.is_negated && !source.is_inverted && source.text.empty(),
          "a sign on a loaded constant");
  const std::string format = t.spell("{U8=u8|S8=s8|U16=u16|S16=s16:b32}");
  t.put(target, t.constant_at(source, 0, format));
  if (t.take("64")) t.put(after(target, 1), t.constant_at(source, 4, format));
}

Location first_of_predicates(Translation& t) {
  const std::string_view name = t.next_name();
  require(name == "PR" || name == "UPR", "the flags as a register");
  return name == "PR" ? kFirstPredicate : kFirstUniformPredicate;
}

int shift_of_byte(std::string_view name) {
  require(name.empty() || name == "B1" || name == "B2" || name == "B3",
          "an unknown byte of a register");
  return name.empty() ? 0 : 8 * (name[1] - '0');
}

void predicates_to_bits(Translation& t) {
  const int shift = shift_of_byte(t.take_any({"B1", "B2", "B3"}));
  const Location target = t.next_register();
  const Location first = first_of_predicates(t);
  Value bits = t.integer();
  const std::int64_t mask = t.next_number();
  require(mask >= 0 && mask < 0x80, "more predicates than there are");
  bits = t.both(bits, t.word(~(mask << shift)));
  for (int i = 0; i < 7; ++i) {
    if ((mask >> i & 1) != 0)
      bits = t.either(bits, t.select(t.read(first + i), t.word(1U << (i + shift)), t.word(0)));
  }
  t.put(target, bits);
}

void bits_to_predicates(Translation& t) {
  const Location first = first_of_predicates(t);
  const Operand& source = t.next();
  const int shift = shift_of_byte(source.text);
  const std::int64_t mask = t.operands_left() > 0 ? t.next_number() : 0x7F;
  const Value bits = t.word_of(source);
  for (int i = 0; i < 7; ++i) {
    if ((mask >> i & 1) != 0)
      t.put(first + i,
            t.compare({Comparison::kUnequal}, t.both(bits, t.word(1U << (i + shift))), t.word(0)));
  }
}

void combine_predicates(Translation& t) {
  t.take("LUT");
  const Location targets[] = {t.next_predicate_target(), t.next_predicate_target()};
  const Value inputs[] = {t.predicate(), t.predicate(), t.predicate()};
  for (const Location target : targets) {
    const auto table = static_cast<unsigned>(t.next_number());
    if (target != kTrue) t.put(target, t.bitwise(table, inputs));
  }
}

constexpr Row kMoveRows[] = {
    {"MOV UMOV", move},
    {"R2UR", to_uniform},
    {"SEL USEL", choose<&Translation::integer>},
    {"FSEL", choose<&Translation::real_bits>},
    {"S2R S2UR", read_special},
    {"CS2R", read_wide_special},
    {"LDC ULDC", load_constant},
    {"P2R UP2UR", predicates_to_bits},
    {"R2P UR2UP", bits_to_predicates},
    {"PLOP3 UPLOP3", combine_predicates},
};

}  // namespace

std::span<const Row> move_rows() { return kMoveRows; }

}  // namespace cudnn_shim::lift
