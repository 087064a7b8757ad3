// Branches, calls and exits.
#include <algorithm>
#include <cstring>

#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

// Arguments start here, each in a pair of registers. So does the result.
constexpr Location kFirstArgument = 4;

// What the driver supplies. The letters are as in a row: l has 64 bits, and i has 32.
constexpr struct {
  std::string_view name;
  std::string_view result;
  std::string_view parameters;
} kDriverFunctions[] = {
    {"vprintf", "i", "ll"}, {"malloc", "l", "l"}, {"free", "", "l"}, {"__assertfail", "", "llill"}};

void jump(Translation& t) {
  // The compiler has two paths for a collective. The one for lanes that have parted is always
  // right, and names its masks. A guard is only a further part of the test.
  if (const std::string_view test = t.take_any({"DIV", "CONV"}); !test.empty()) {
    while (t.operands_left() > 1) t.next();
    return t.branch(t.truth(test == "DIV"), t.code.target_of(t.offset, t.next()));
  }
  Value condition = t.guard_value();
  if (t.operands_left() > 1) {
    t.take("U");
    condition = t.both(condition, t.predicate());
  } else if (t.take("U") && t.is_guarded()) {
    // It is taken only if all lanes agree.
    t.guard = {};
    condition = t.run_for(Type::kPredicate, "vote.sync.all.pred ^0, $0, #1",
                          {condition, t.members(Asker::kAdaptive)});
  }
  t.branch(condition, t.code.target_of(t.offset, t.next()));
}

void jump_indirectly(Translation& t) {
  std::vector<Value> arguments{t.read(t.next_register())};
  require(t.next_number() + t.offset + kInstructionBytes == 0, "an indirect branch with a base");
  const std::set<std::uint32_t> targets(t.code.table_at(t.offset).begin(),
                                        t.code.table_at(t.offset).end());
  for (const std::uint32_t target : targets) arguments.push_back(t.word(target));
  t.end_with(Op::kSwitch, "", std::move(arguments), {targets.begin(), targets.end()});
}

void call_driver(Translation& t, std::string_view name) {
  const auto* callee =
      std::ranges::find_if(kDriverFunctions, [name](auto& each) { return each.name == name; });
  if (callee == std::end(kDriverFunctions)) throw Refusal(concat("a call of the driver's ", name));
  const auto parameter = [](char letter, std::string_view own_name) {
    return concat(letter == 'l' ? ".param .b64 " : ".param .b32 ", own_name);
  };
  const auto width = [](char letter) { return letter == 'l' ? ".b64" : ".b32"; };
  std::vector<Value> arguments;
  std::vector<std::string> names;
  std::vector<std::string> declared;
  std::string text = "{\n";
  for (const char letter : callee->parameters) {
    const Location location = kFirstArgument + 2 * arguments.size();
    names.push_back(concat("argument", arguments.size()));
    declared.push_back(parameter(letter, names.back()));
    text += concat(declared.back(), ";\nst.param", width(letter), " [", names.back(), "], $",
                   arguments.size(), ";\n");
    arguments.push_back(letter == 'l' ? t.read64(location) : t.read(location));
  }
  std::vector<Translation::Target> targets;
  std::string result;
  if (callee->result.empty()) {
    text += concat("call ", name, ", (", join(names, ", "), ");\n}");
  } else {
    const char letter = callee->result[0];
    targets.push_back({kFirstArgument, letter == 'l' ? Type::k64 : Type::k32});
    result = concat("(", parameter(letter, "result"), ") ");
    text += concat(parameter(letter, "result"), ";\ncall (result), ", name, ", (",
                   join(names, ", "), ");\nld.param", width(letter), " ^0, [result];\n}");
  }
  t.program.declarations[std::string(name)] =
      concat(".extern .func ", result, name, "(", join(declared, ", "), ")");
  t.run(Op::kEffect, t.keep(text), std::move(arguments), targets);
  if (name == "__assertfail")
    t.is_guarded() ? t.run(Op::kEffect, "trap", {}) : t.end_with(Op::kStop, "trap");
}

void call_symbol(Translation& t, std::uint32_t index) {
  const Cubin::Symbol& symbol = t.kernel.module.cubin().symbols()[index];
  if (symbol.section == 0) return call_driver(t, symbol.name);
  require(t.code.is_return_address(t.offset + kInstructionBytes), "a call that returns elsewhere");
  require(
      !symbol.is_kernel && symbol.value <= UINT32_MAX &&
          (symbol.section == t.code.section() || t.kernel.module.is_shared_code(symbol.section)),
      "a call of something that is no function");
  const std::size_t number = t.routines.at(symbol.section, symbol.value);
  const Function& callee = t.program.functions[number];
  Node call{.op = Op::kCall, .spread = Spread::kVaries, .number = number};
  for (const Location input : callee.inputs)
    call.arguments.push_back(input == kGroup ? t.members(Asker::kTogether) : t.read(input));
  std::vector<Translation::Target> targets;
  targets.reserve(callee.outputs.size());
  for (const Location output : callee.outputs) targets.push_back({output, type_of(output)});
  t.run(std::move(call), targets);
  if (callee.may_wait) {
    t.function.may_wait = true;
    t.mark(Op::kYield, "yield", 0);
  }
}

// Each candidate is called where the pointer has its number. For any other the thread traps.
void call_one_of(Translation& t, Value pointer,
                 const std::map<std::uint32_t, std::uint32_t>& candidates) {
  constexpr std::size_t kMostCandidates = 256;
  if (const auto known = t.bits_in(pointer); known && candidates.contains(*known))
    return call_symbol(t, candidates.at(*known));
  require(candidates.size() <= kMostCandidates, "an indirect call of over 256 functions");
  const Value is_reached = t.guard_value();
  Value is_left = is_reached;
  for (const auto& [number, symbol] : candidates) {
    const Value is_it =
        t.both(is_reached, t.compare({Comparison::kEqual}, pointer, t.word(number)));
    if (t.bits_in(is_it)) continue;
    t.guard = {is_it};
    call_symbol(t, symbol);
    t.commit();
    is_left = t.both(is_left, t.invert(is_it));
  }
  t.add_node({.op = Op::kEffect, .guard = is_left, .text = "trap"});
}

void call_absolute(Translation& t) {
  if (!t.next_is(Operand::Kind::kRegister)) {
    t.next_number();
    const Cubin::Relocation* callee = t.take_relocation();
    require(callee != nullptr &&
                (callee->type == relocation::kCall || callee->type == relocation::kCallFrom90) &&
                callee->addend.value_or(0) == 0,
            "a call of a fixed address");
    return call_symbol(t, callee->symbol);
  }
  const Value pointer = t.read(t.next_register());
  std::map<std::uint32_t, std::uint32_t> candidates;
  for (const std::uint32_t symbol : t.kernel.module.pointed_at())
    candidates[SourceModule::token_of(symbol)] = symbol;
  call_one_of(t, pointer, candidates);
}

// A whole program gives each kernel its own copy of the functions. Bank 2 lists their offsets.
void call_relative(Translation& t) {
  const auto& functions = t.kernel.module.functions_in(t.code.section());
  if (!t.next_is(Operand::Kind::kRegister)) {
    const std::uint32_t target = t.code.target_of(t.offset, t.next());
    return functions.contains(target) ? call_symbol(t, functions.at(target))
                                      : t.branch(t.guard_value(), target);
  }
  const Value pointer = t.read(t.next_register());
  require(t.code.target_of(t.offset, t.next()) == 0, "an indirect call with a base");
  std::map<std::uint32_t, std::uint32_t> candidates;
  for (std::size_t at = 0; at + 4 <= t.kernel.literals.size(); at += 4) {
    std::uint32_t target = 0;
    std::memcpy(&target, &t.kernel.literals[at], sizeof(target));
    if (target != 0 && functions.contains(target)) candidates[target] = functions.at(target);
  }
  call_one_of(t, pointer, candidates);
}

void call(Translation& t) {
  t.take_one({"NOINC"});
  t.take_one({"REL", "ABS"}) == "REL" ? call_relative(t) : call_absolute(t);
}

void return_to_caller(Translation& t) {
  t.take_one({"NODEC"});
  t.next_register();
  const bool has_base = t.take_one({"REL", "ABS"}) == "REL"
                            ? t.code.target_of(t.offset, t.next()) != 0
                            : t.next_number() != 0;
  require(!t.function.is_kernel && !has_base, "a return to somewhere else than a call");
  t.end_with(Op::kReturn, "");
}

void exit_thread(Translation& t) {
  if (t.operands_left() > 0) t.guard = {t.both(t.guard_value(), t.predicate())};
  t.end_with(Op::kStop, t.function.is_kernel ? "ret" : "exit");
}

void trap_thread(Translation& t) {
  t.take_one({"TRAP"});
  t.next_number();
  t.end_with(Op::kStop, "trap");
}

// It serves only to make a return address.
void load_own_address(Translation& t) {
  const Location target = t.next_register();
  t.put64(target,
          t.program.constant(
              Type::k64, t.operands_left() > 0 ? t.code.target_of(t.offset, t.next()) : t.offset));
}

constexpr Row kControlRows[] = {
    {"BRA", jump},
    {"BRX BRXU", jump_indirectly},
    {"CALL", call},
    {"RET", return_to_caller},
    {"EXIT", exit_thread},
    {"BPT", trap_thread},
    {"LEPC", load_own_address},
    {"ACQBULK", [](Translation& t) { t.run(Op::kEffect, "griddepcontrol.wait", {}); }},
    {"PREEXIT", [](Translation& t) { t.run(Op::kEffect, "griddepcontrol.launch_dependents", {}); }},
};

}  // namespace

std::span<const Row> control_rows() { return kControlRows; }

}  // namespace cudnn_shim::lift
