// Loads, stores, atomics and fences. docs/lifting.md says why their order keeps its meaning.
#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

// What PTX calls .cta, the machine code calls CTA or SM.
constexpr std::string_view kScope = "{CTA|SM=.cta|GPU|SYS}";

const char* name_of(Space space) {
  constexpr const char* kNames[] = {"", ".global", ".shared", ".local"};
  return kNames[static_cast<int>(space)];
}

bool is_wide(Space space) { return space == Space::kGeneric || space == Space::kGlobal; }

void take_address_width(Translation& t, Space space) {
  require(t.take("E") == is_wide(space), "a global address of 32 bits");
}

void take_cache_hints(Translation& t) {
  while (!t.take_any({"U", "EF", "EL", "EN", "LU", "EU", "NA", "LTC64B", "LTC128B", "LTC256B",
                      "PRIVATE", "BYPASS"})
              .empty()) {
  }
}

struct Access {
  std::string text;  // what follows "ld" or "st"
  Type type;
  int count;
  bool is_ordered;
};

Access access_of(Translation& t, Space space, bool is_load) {
  take_address_width(t, space);
  take_cache_hints(t);
  const bool is_strong = t.take("STRONG");
  const std::string scope = t.spell(kScope);
  require(!is_strong || !scope.empty(), "a strong access without a scope");
  // The machine code shows neither which shared accesses were volatile, nor an acquire in a block.
  const std::string order = space == Space::kShared || (is_strong && scope == ".sys") ? ".volatile"
                            : !is_strong                                              ? ""
                            : is_load && scope == ".cta" ? ".acquire.cta"
                                                         : ".relaxed" + scope;
  Access access{order + name_of(space), Type::k32, 1, is_strong};
  if (t.take("CONSTANT") && space == Space::kGlobal && !is_strong) access.text += ".nc";
  const std::string_view size = t.take_any({"64", "128", "U8", "S8", "U16", "S16"}, "B32");
  if (size == "64") return {access.text + ".b64", Type::k64, 1, is_strong};
  // A flag and its value must stay in one piece.
  if (size == "128" && is_strong) return {access.text + ".v2.b64", Type::k64, 2, is_strong};
  if (size == "128") return {access.text + ".v4.b32", Type::k32, 4, is_strong};
  access.text += "." + to_lower(size);
  return access;
}

template <Space space>
void load(Translation& t) {
  const Access access = access_of(t, space, true);
  const Location first = t.next_register();
  std::vector<Translation::Target> targets;
  targets.reserve(access.count);
  for (int i = 0; i < access.count; ++i)
    targets.push_back({after(first, access.type == Type::k64 ? 2 * i : i), access.type});
  t.run(access.is_ordered ? Op::kEffect : Op::kQuery,
        t.keep(concat("ld", access.text, " ",
                      access.count == 1 ? "^0" : vector_of('^', 0, access.count), ", [$0+#1]")),
        address_in(t, space), targets,
        space == Space::kGlobal && !access.is_ordered ? Spread::kAsArguments : Spread::kVaries);
}

template <Space space>
void store(Translation& t) {
  require(space != Space::kLocal || t.kernel.stack_bytes != 0, "local memory without a stack");
  const Access access = access_of(t, space, false);
  std::vector<Value> arguments = address_in(t, space);
  const Location first = t.next_register();
  for (int i = 0; i < access.count; ++i)
    arguments.push_back(access.type == Type::k64 ? t.read64(after(first, 2 * i))
                                                 : t.read(after(first, i)));
  t.run(Op::kEffect,
        t.keep(concat("st", access.text, " [$0+#1], ",
                      access.count == 1 ? "$2" : vector_of('$', 2, access.count))),
        std::move(arguments));
}

// ".add.noftz.f16x2"
std::string atomic_operation(Translation& t, std::string_view name) {
  const bool is_arithmetic =
      name == "ADD" || name == "MIN" || name == "MAX" || name == "INC" || name == "DEC";
  const std::string_view format =
      t.take_any({"S32", "64", "S64", "F32", "F64", "F16x2", "BF16x2"}, "32");
  if (format.find('F') != std::string_view::npos)
    require(t.take("RN") && t.take("FTZ") == (format == "F32"), "an atomic that rounds unlike PTX");
  const char* prefix = format.ends_with("x2") ? "noftz."
                       : format.size() > 2    ? ""
                       : is_arithmetic        ? "u"
                                              : "b";
  return to_lower(concat(".", name == "CAST" ? "CAS" : name, ".", prefix, format));
}

void atomic_into(Translation& t, Space space, Location target) {
  take_address_width(t, space);
  if (t.take("POPC")) {
    require(t.take("INC") && t.take("32") && target == kZero,
            "an unknown form of a counting atomic");
    return t.run(Op::kEffect, "red.shared.add.u32 [$0+#1], 1", address_in(t, Space::kShared));
  }
  const std::string_view name =
      t.take_one({"ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH", "CAS", "CAST"});
  const std::string operation = atomic_operation(t, name);
  const Type type = operation.ends_with("64") ? Type::k64 : Type::k32;
  require(t.take("STRONG") == is_wide(space), "a weak atomic");
  const std::string scope = is_wide(space) ? t.spell(kScope) : ".cta";
  const bool swaps = name == "EXCH" || name.starts_with("CAS");
  std::vector<Value> arguments = address_in(t, space);
  for (int i = name.starts_with("CAS") ? 2 : 1; i > 0; --i)
    arguments.push_back(type == Type::k64 ? t.integer64() : t.integer());
  const std::string rest = concat(scope, name_of(space), operation, " ");
  const char* operands = arguments.size() == 4 ? "[$0+#1], $2, $3" : "[$0+#1], $2";
  if (target == kZero && !swaps)
    return t.run(Op::kEffect, t.keep(concat("red.relaxed", rest, operands)), arguments);
  const std::string_view text =
      t.keep(concat(scope == ".cta" ? "atom.acquire" : "atom.relaxed", rest, "^0, ", operands));
  if (name != "CAST") {
    require(!holds_predicate(target), "an atomic whose result is a predicate");
    return t.run(Op::kEffect, text, arguments, {{target, type}});
  }
  // It answers whether it has stored.
  t.take("SPIN");
  const Value has_stored =
      t.compare({Comparison::kEqual}, t.run_for(type, text, arguments), arguments[2]);
  if (holds_predicate(target)) return t.put(target, has_stored);
  t.put(target, t.select(has_stored, t.word(1), t.word(0)));
  if (type == Type::k64) t.put(after(target, 1), t.word(0));
}

// A false predicate would ask for the code that serves shared memory. PTX's atomic has that itself.
template <Space space>
void atomic(Translation& t) {
  t.put(t.next_predicate_target(), t.truth(true));
  atomic_into(t, space, t.next_register());
}

void shared_atomic(Translation& t) {
  atomic_into(t, Space::kShared,
              t.next_is(Operand::Kind::kPredicate) ? t.next_predicate_target() : t.next_register());
}

void ask_space(Translation& t) {
  take_address_width(t, Space::kGeneric);
  const Location target = t.next_predicate_target();
  require(t.next_register() == kZero, "a space as a number");
  const std::vector<Value> address = address_in(t, Space::kGeneric);
  const Value offset =
      t.program.constant(Type::k64, static_cast<std::int32_t>(*t.bits_in(address[1])));
  // Without clusters, no address lies in the shared memory of another block.
  if (t.take("D")) return t.put(target, t.truth(false));
  t.put(target,
        t.pure(Type::kPredicate, t.keep(t.spell("isspacep{S=.shared|G=.global|L=.local:!} ^0, $0")),
               {t.add(address[0], offset)}));
}

// Where the predicate fails, it stores zeros.
void copy_asynchronously(Translation& t) {
  take_address_width(t, Space::kGlobal);
  take_cache_hints(t);
  const std::string bytes = t.spell("{64=8|128=16:4}");
  const std::string text =
      concat("cp.async", bytes == "16" ? ".cg" : ".ca", ".shared.global [$0+#1], [$2+#3], ", bytes);
  std::vector<Value> arguments = address_in(t, Space::kShared);
  for (const Value value : address_in(t, Space::kGlobal)) arguments.push_back(value);
  if (t.operands_left() > 0) arguments.push_back(t.invert(t.predicate()));
  t.run(Op::kEffect, t.keep(arguments.size() > 4 ? text + ", $4" : text), arguments);
}

// The copies count on the first scoreboard. Waiting on any other only schedules.
void await_scoreboard(Translation& t) {
  t.take_one({"LE"});
  const bool is_for_copies = t.next_name() == "SB0" && t.code.copies_asynchronously();
  const std::int64_t still_pending = t.next_number();
  if (t.operands_left() > 0) {
    require(t.next_name().find('0') == std::string_view::npos || !t.code.copies_asynchronously(),
            "an unknown way to wait for copies");
  }
  if (is_for_copies) t.run(Op::kEffect, "cp.async.wait_group #0", {t.word(still_pending)});
}

void fence(Translation& t) {
  t.run(Op::kEffect, t.keep(t.spell("fence{SC|ALL=.acq_rel:.acq_rel}{CTA|SM=.cta|GPU|SYS:!}")), {});
}

// It ends a fence, or else follows a load or an atomic that acquires.
void invalidate_cache(Translation& t) {
  t.take_one({"IVALL"});
  int back = 1;
  while (opcode_in(t.text_before(back)).ends_with("ERRBAR")) ++back;
  bool follows_fence = t.text_before(back).starts_with("MEMBAR") &&
                       t.text_before(back).find(".CTA") == std::string_view::npos;
  for (int i = 0; i < back && follows_fence; ++i)
    follows_fence = !t.code.starts_block(t.offset - i * kInstructionBytes);
  if (!follows_fence)
    t.run(Op::kEffect, t.code.has_system_scope() ? "fence.acq_rel.sys" : "fence.acq_rel.gpu", {});
}

void control_cache(Translation& t) {
  if (!t.take("E")) return invalidate_cache(t);
  t.run(Op::kEffect, t.keep(t.spell("prefetch{PF1=.L1|PF2=.L2:!} [$0+#1]")),
        address_in(t, Space::kGeneric));
}

constexpr Row kMemoryRows[] = {
    {"LD", load<Space::kGeneric>},
    {"LDG", load<Space::kGlobal>},
    {"LDS", load<Space::kShared>},
    {"LDL", load<Space::kLocal>},
    {"ST", store<Space::kGeneric>},
    {"STG", store<Space::kGlobal>},
    {"STS", store<Space::kShared>},
    {"STL", store<Space::kLocal>},
    {"ATOM", atomic<Space::kGeneric>},
    {"ATOMG", atomic<Space::kGlobal>},
    {"ATOMS", shared_atomic},
    {"RED REDG", [](Translation& t) { atomic_into(t, Space::kGlobal, kZero); }},
    {"QSPC", ask_space},
    {"LDGSTS", copy_asynchronously},
    {"LDGDEPBAR", [](Translation& t) { t.run(Op::kEffect, "cp.async.commit_group", {}); }},
    {"DEPBAR", await_scoreboard},
    {"MEMBAR", fence},
    {"CCTL", control_cache},
    // They only make the errors of earlier accesses show.
    {"ERRBAR CGAERRBAR", [](Translation&) {}},
};

}  // namespace

std::span<const Row> memory_rows() { return kMemoryRows; }

std::vector<Value> address_in(Translation& t, Space space) {
  const Operand& address = t.next();
  require(address.kind == Operand::Kind::kAddress, "an unknown form of address");
  Value base = space == Space::kShared
                   ? t.shared_base()
                   : t.program.constant(is_wide(space) ? Type::k64 : Type::k32, 0);
  for (const auto& [location, suffix] : address.terms) {
    if (location == kZero) continue;
    if (is_wide(space)) {
      const bool is_alone = location >= kFirstUniform || address.terms[1].location == kZero;
      require(suffix == "64" || suffix == "U32" || (suffix.empty() && is_alone),
              "an unknown form of address");
      base = t.add(base, suffix == "U32" ? t.widen(t.read(location)) : t.read64(location));
    } else {
      const int shift = suffix == "X4" ? 2 : suffix == "X8" ? 3 : suffix == "X16" ? 4 : 0;
      require(suffix.empty() || shift != 0, "an unknown form of address");
      base = t.add(base, shift == 0
                             ? t.read(location)
                             : t.pure(Type::k32, kShiftLeft, {t.read(location), t.word(shift)}));
    }
  }
  return {base, t.word(address.number)};
}

}  // namespace cudnn_shim::lift
