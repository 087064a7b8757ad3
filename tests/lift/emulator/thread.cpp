// A thread's registers, its control flow and its calls.
#include "tests/lift/emulator/thread.h"

#include <cstring>
#include <utility>

#include "support/text.h"

namespace cudnn_shim::test::emulator {

using Kind = Operand::Kind;

Thread::Thread(BlockState& block, const Routine& kernel, unsigned index)
    : block_(block), index_(index) {
  enter(kernel);
}

void Thread::enter(const Routine& routine) {
  const Bits base = (local_.size() + 31) & ~Bits{15};
  frames_.push_back({&routine, base, std::vector<std::optional<Bits>>(routine.registers)});
  local_.resize(base + routine.frame_bytes, '\xAB');
}

Bits Thread::special(const std::string& name) const {
  const Bits own_bit = Bits{1} << index_ % 32;
  const std::pair<std::string_view, Bits> values[] = {
      {"%tid.x", index_},
      {"%ntid.x", block_.launch.threads},
      {"%ctaid.x", block_.index},
      {"%nctaid.x", block_.launch.blocks},
      {"%laneid", index_ % 32},
      {"%lanemask_eq", own_bit},
      {"%lanemask_lt", own_bit - 1},
      {"%lanemask_le", 2 * own_bit - 1},
      {"%lanemask_gt", -2 * own_bit},
      {"%lanemask_ge", -own_bit},
      {"%dynamic_smem_size", block_.launch.dynamic_shared_bytes}};
  for (const auto& [known, value] : values) {
    if (known == name) return value;
  }
  if (name.ends_with(".y") || name.ends_with(".z")) return name[1] == 'n' ? 1 : 0;
  throw Fault("unknown register " + name);
}

Bits Thread::get(const Operand& operand) const {
  if (operand.kind == Kind::kSpecial) return special(operand.name);
  if (operand.kind == Kind::kInFrame) return frames_.back().base + operand.number;
  if (operand.kind != Kind::kRegister) return operand.number;
  const std::optional<Bits>& value = frames_.back().registers[operand.number];
  if (!value && block_.launch.is_strict) throw Fault("a register is read that was never written");
  return operand.is_negated ? ~value.value_or(0) : value.value_or(0);
}

void Thread::set(const Operand& operand, Bits value) {
  if (operand.kind == Kind::kRegister) frames_.back().registers[operand.number] = value;
}

std::size_t Thread::run(std::size_t most_statements) {
  std::size_t count = 0;
  is_spinning_ = false;
  for (; count < most_statements && !has_exited() && awaited_ == nullptr && !is_spinning_;
       ++count) {
    Frame& frame = frames_.back();
    const Statement& statement = frame.routine->statements.at(frame.next++);
    try {
      if (statement.guard.kind == Kind::kSink || (get(statement.guard) & 1U) != 0)
        execute(statement);
    } catch (const Fault& fault) {
      throw Fault(concat(fault.what(), ", in thread ", index_, " at ", statement.text));
    }
  }
  return count;
}

void Thread::execute(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  if (statement.compute != nullptr) {
    Bits in[4] = {};
    for (std::size_t i = 1; i < operands.size(); ++i) in[i - 1] = get(operands[i]);
    return set(operands[0], statement.compute(statement, in));
  }
  using Action = void (Thread::*)(const Statement&);
  static const std::map<std::string, Action, std::less<>> actions = {
      {"mov", &Thread::move},
      {"setp", &Thread::set_predicates},
      {"ld", &Thread::load_or_store},
      {"st", &Thread::load_or_store},
      {"atom", &Thread::atomic},
      {"red", &Thread::atomic},
      {"cvta", &Thread::convert_address},
      {"isspacep", &Thread::convert_address},
      {"cp", &Thread::copy_asynchronously},
      {"tex", &Thread::access_image},
      {"suld", &Thread::access_image},
      {"sust", &Thread::access_image},
      {"mma", &Thread::multiply_matrices},
      {"mbarrier", &Thread::use_barrier},
      {"wgmma", &Thread::multiply_as_team},
      {"call", &Thread::call},
      {"add", &Thread::add_with_carry},
      {"addc", &Thread::add_with_carry},
      {"sub", &Thread::add_with_carry},
      {"subc", &Thread::add_with_carry},
      {"mad", &Thread::add_with_carry},
      {"madc", &Thread::add_with_carry}};
  const std::string& name = statement.name;
  if (const auto action = actions.find(name); action != actions.end())
    return (this->*action->second)(statement);
  if (name == "bra") {
    frames_.back().next = operands[0].number;
  } else if (name == "brx") {
    frames_.back().next = frames_.back()
                              .routine->statements[operands[1].number]
                              .operands.at(low_bits(get(operands[0]), 32))
                              .number;
  } else if (name == "ret") {
    leave();
  } else if (name == "exit") {
    frames_.clear();
  } else if (name == "trap") {
    throw Fault("a trap");
  } else if (name != "fence" && name != "membar" && name != "nanosleep" && name != "prefetch" &&
             name != "griddepcontrol" && name != "branchtargets" && name != "setmaxnreg") {
    awaited_ = &statement;
  }
}

void Thread::move(const Statement& statement) {
  const Operand& target = statement.operands[0];
  const Operand& source = statement.operands[1];
  const int piece =
      statement.formats[0].bits /
      static_cast<int>(std::max<std::size_t>({target.parts.size(), source.parts.size(), 1}));
  Bits value = source.kind == Kind::kList ? 0 : get(source);
  for (std::size_t i = 0; i < source.parts.size(); ++i)
    value |= low_bits(get(source.parts[i]), piece) << piece * i;
  set(target, value);
  for (std::size_t i = 0; i < target.parts.size(); ++i) set(target.parts[i], value >> piece * i);
}

void Thread::set_predicates(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  const Format format = statement.formats[0];
  const Bits a = get(operands[1]);
  const Bits b = get(operands[2]);
  const bool first = compare(statement, format, a, b);
  Bits outcomes[] = {
      static_cast<Bits>(first),
      static_cast<Bits>(format.is_pair ? compare(statement, format, a >> 16U, b >> 16U) : !first)};
  for (Bits& outcome : outcomes) {
    const Bits other = operands.size() > 3 ? get(operands[3]) : 0;
    outcome = statement.has("and")  ? outcome & other
              : statement.has("or") ? outcome | other
                                    : outcome ^ other;
  }
  set(operands[0], outcomes[0]);
  for (std::size_t i = 0; i < operands[0].parts.size(); ++i) set(operands[0].parts[i], outcomes[i]);
}

void Thread::add_with_carry(const Statement& statement) {
  const int width = statement.formats[0].bits;
  const auto operand = [&](std::size_t i) -> unsigned __int128 {
    return low_bits(get(statement.operands[i]), width);
  };
  const unsigned carried = statement.name.ends_with('c') && carry_ ? 1 : 0;
  unsigned __int128 total = statement.name[0] == 's' ? operand(1) - operand(2) - carried
                                                     : operand(1) + operand(2) + carried;
  const auto factor = [&](std::size_t i) -> unsigned __int128 {
    return statement.formats[0].kind == 's' ? sign_extended(operand(i), width) : operand(i);
  };
  if (statement.name[0] == 'm')
    total = low_bits(factor(1) * factor(2) >> (statement.has("hi") ? width : 0), width) +
            operand(3) + carried;
  if (statement.has("cc")) carry_ = total >> width != 0;
  set(statement.operands[0], total);
}

// The operands are the results if any, the callee, and the arguments.
void Thread::call(const Statement& statement) {
  const bool has_results = statement.operands[0].kind == Kind::kList;
  const Routine& callee =
      block_.code.routines.at(get(statement.operands[has_results ? 1 : 0]) - kFirstFunction);
  const Operand& arguments = statement.operands.at(has_results ? 2 : 1);
  if (callee.statements.empty()) return call_driver(callee.name, statement.operands[0], arguments);
  const Bits own_base = frames_.back().base;
  enter(callee);
  for (std::size_t i = 0; i < callee.parameters.size(); ++i)
    std::memcpy(&local_[frames_.back().base + callee.parameters[i].place],
                &local_[own_base + arguments.parts.at(i).number], callee.parameters[i].size);
}

void Thread::leave() {
  const Frame done = std::move(frames_.back());
  frames_.pop_back();
  if (has_exited()) return;
  const Frame& caller = frames_.back();
  for (const auto& [place, size] : done.routine->results)
    std::memcpy(&local_[get(caller.routine->statements[caller.next - 1].operands[0].parts.at(0))],
                &local_[done.base + place], size);
  local_.resize(caller.base + caller.routine->frame_bytes);
}

void Thread::call_driver(const std::string& name, const Operand& results,
                         const Operand& arguments) {
  const auto word_at = [this](std::string_view space, Bits address, Bits size) {
    Bits value = 0;
    std::memcpy(&value, memory(space, address, size), size);
    return value;
  };
  const auto argument = [&](int i) { return word_at("local", get(arguments.parts.at(i)), 8); };
  Bits result = 0;
  if (name == "malloc") {
    result = block_.global.allocate(std::string(argument(0), '\0'));
  } else if (name == "vprintf") {
    // Each format of the tests takes one int.
    block_.log.push_back(concat(memory("", argument(0), 1), word_at("", argument(1), 4)));
  } else if (name != "free") {
    throw Fault("a call of " + name);
  }
  if (results.kind == Kind::kList)
    std::memcpy(&local_[get(results.parts[0])], &result, name == "malloc" ? 8 : 4);
}

// Each result is a hash of the lane's factors, plus its own part of the addend.
void Thread::multiply_matrices(const Statement& statement) {
  if (block_.launch.multiplies) {
    awaited_ = &statement;
    return;
  }
  Bits hash = 0;
  for (const std::string& modifier : statement.modifiers) hash = mixed(hash, fnv_hash(modifier));
  for (const Format format : statement.formats) hash = mixed(hash, format.kind * format.bits);
  const int width = statement.formats[0].bits == 64 ? 64 : 32;
  for (const int factor : {1, 2}) {
    for (const Operand& part : statement.operands[factor].parts)
      hash = mixed(hash, low_bits(get(part), width));
  }
  const std::vector<Operand>& targets = statement.operands[0].parts;
  const std::vector<Operand>& addends = statement.operands[3].parts;
  std::vector<Bits> results;
  results.reserve(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i)
    results.push_back(mixed(hash, i) + get(addends[i * addends.size() / targets.size()]));
  for (std::size_t i = 0; i < targets.size(); ++i) set(targets[i], results[i]);
}

}  // namespace cudnn_shim::test::emulator
