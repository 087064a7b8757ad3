// A routine's blocks, and the registers' values inside one of them.
#include "lift/translation.h"

#include "lift/instructions/rows.h"
#include "lift/passes/liveness.h"
#include "support/text.h"

namespace cudnn_shim::lift {

std::size_t Routines::at(std::uint32_t section, std::uint32_t offset) {
  constexpr int kDeepestCall = 64;
  const auto [routine, is_new] = known.try_emplace({section, offset});
  if (is_new) {
    require(++depth <= kDeepestCall, "calls that nest more than 64 deep");
    const SourceCode& source = code.try_emplace(section, kernel, section, listing).first->second;
    Function function = Translation(*this, source, offset).translate();
    --depth;
    routine->second = program.functions.size();
    program.functions.push_back(std::move(function));
  }
  require(routine->second.has_value(), "recursion");
  return *routine->second;
}

Translation::Translation(Routines& all, const SourceCode& source, std::uint32_t entry)
    : Builder(all.program), routines(all), kernel(all.kernel), code(source), entry_(entry) {
  const auto& functions = kernel.module.functions_in(code.section());
  require(functions.contains(entry) && entry < code.size() && entry % kInstructionBytes == 0,
          "a call of something that is no function");
  const std::uint32_t symbol = functions.at(entry);
  is_compilers_ =
      kernel.module.cubin().symbols()[symbol].name.find("__cuda_sm") != std::string::npos;
  function.code = &code;
  function.is_kernel = code.section() == kernel.section && entry == 0;
  function.name = function.is_kernel ? std::string(kernel.name) : concat("lifted_routine", symbol);
  append_to(nodes_of_block_);
}

Function Translation::translate() {
  const BlockId prologue = new_block();
  const BlockId first = block_at(entry_);
  while (!untranslated_.empty())
    translate_block(untranslated_.extract(untranslated_.begin()).value());

  // It comes last, when all that the subroutines read of bank 0 is known.
  start_block(prologue);
  guard = {};
  offset = entry_;
  for (std::size_t i = 0; function.is_kernel && i < routines.ambient.size(); ++i)
    put(kFirstAmbient + i, parameter_word(routines.ambient[i]));
  close_block({.op = Op::kJump}, {first});
  if (!function.is_kernel) describe_interface();
  return std::move(function);
}

// It returns all that it writes, and takes all that it may read first. The pass `prune` trims both.
void Translation::describe_interface() {
  Locations written;
  bool needs_group = false;
  for (const Block& block : function.blocks) {
    for (const Value value : block.nodes) {
      if (program[value].op == Op::kWrite) written.set(program[value].number);
      needs_group = needs_group || program[value].op == Op::kMembers;
    }
  }
  for (Location location = 0; location < kLocations; ++location) {
    if (written[location]) function.outputs.push_back(location);
  }
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    const Value ending = function.blocks[block].nodes.back();
    if (program[ending].op != Op::kReturn) continue;
    start_block(block);
    for (const Location location : function.outputs) {
      const Value value = latest(location);
      program[ending].arguments.push_back(value);
    }
    nodes_of_block_.push_back(ending);
    function.blocks[block].nodes = nodes_of_block_;
  }
  const Locations read_first = live_at_start(program, function)[0];
  for (Location location = 0; location < kLocations; ++location) {
    if (read_first[location] || (location == kGroup && needs_group))
      function.inputs.push_back(location);
  }
}

BlockId Translation::new_block() {
  function.blocks.emplace_back();
  return static_cast<BlockId>(function.blocks.size() - 1);
}

BlockId Translation::block_at(std::uint32_t start) {
  const auto [found, is_new] = blocks_.try_emplace(start);
  if (is_new) {
    found->second = new_block();
    untranslated_.insert(start);
  }
  return found->second;
}

void Translation::start_block(BlockId block) {
  block_ = block;
  is_open_ = true;
  nodes_of_block_.clear();
  held_.clear();
  changed_.reset();
  given_mask.reset();
}

void Translation::close_block(Node ending, const std::vector<BlockId>& successors) {
  commit();
  for (const auto& [location, value] : held_) {
    if (changed_[location]) add_node({.op = Op::kWrite, .number = location, .arguments = {value}});
  }
  add_node(std::move(ending));
  function.blocks[block_].nodes = nodes_of_block_;
  for (const BlockId successor : successors) function.connect(block_, successor);
  is_open_ = false;
}

void Translation::translate_block(std::uint32_t start) {
  start_block(blocks_.at(start));
  for (offset = start; is_open_; offset += kInstructionBytes) {
    guard = {};
    if (offset == code.size()) return close_block({.op = Op::kStop, .text = "trap"}, {});
    if (offset != start && code.starts_block(offset))
      return close_block({.op = Op::kJump}, {block_at(offset)});
    try {
      translate_instruction();
    } catch (Refusal& refusal) {
      if (refusal.place.empty()) refusal.place = code.place_of(offset);
      throw;
    }
  }
}

void Translation::translate_instruction() {
  instruction = parse_instruction(code.text_at(offset));
  taken_ = 0;
  is_relocation_taken_ = false;
  guard = {latest(instruction.guard), instruction.is_guard_inverted};
  if (program[guard.predicate].op == Op::kNot)
    guard = {program[guard.predicate].arguments[0], !guard.is_inverted};
  if (const auto bits = bits_in(guard.predicate)) {
    if ((*bits != 0) == guard.is_inverted) return;
    guard = {};
  }
  apply_row(*this);
  if (!instruction.modifiers.empty())
    throw Refusal(
        concat("the modifier ", instruction.modifiers.front(), " of ", instruction.opcode));
  if (operands_left() != 0) throw Refusal(concat("a further operand of ", instruction.opcode));
  if (const auto* relocation = code.relocation_at(offset);
      relocation != nullptr && !is_relocation_taken_)
    throw Refusal(concat("a relocation of type ", relocation->type));
  commit();
}

Value Translation::latest(Location location) {
  if (location == kZero) return word(0);
  if (location == kTrue) return truth(true);
  Value& value = held_[location];
  if (value == kNoValue)
    value = add_node({.op = Op::kRead, .type = type_of(location), .number = location});
  return value;
}

// What was chosen by the instruction's own guard is known here.
Value Translation::read(Location location) {
  Value value = latest(location);
  while (program[value].op == Op::kSelect && program[value].arguments[0] == guard.predicate)
    value = program[value].arguments[guard.is_inverted ? 2 : 1];
  return value;
}

Value Translation::read64(Location location) {
  const Value low_word = read(location);
  return pack(low_word, read(after(location, 1)));
}

void Translation::put(Location location, Value value) {
  if (location == kZero || location == kTrue) return;
  if (is_guarded()) {
    const Value old = latest(location);
    value =
        select(guard.predicate, guard.is_inverted ? old : value, guard.is_inverted ? value : old);
  }
  pending_.emplace_back(location, value);
}

void Translation::put64(Location location, Value value) {
  put(location, low(value));
  put(after(location, 1), high(value));
}

void Translation::commit() {
  for (const auto& [location, value] : pending_) {
    held_[location] = value;
    changed_.set(location);
  }
  pending_.clear();
}

void Translation::prefer(Value value, Value equal) {
  for (auto& [location, held] : held_) held = held == equal ? value : held;
}

Value Translation::guard_value() {
  if (!is_guarded()) return truth(true);
  return guard.is_inverted ? invert(guard.predicate) : guard.predicate;
}

void Translation::run(Op op, std::string_view text, std::vector<Value> arguments,
                      const std::vector<Target>& targets, Spread spread) {
  run({.op = op, .spread = spread, .text = text, .arguments = std::move(arguments)}, targets);
}

void Translation::run(Node node, const std::vector<Target>& targets) {
  if (is_guarded()) node.guard = guard_value();
  // The results hold the old values themselves where the node is skipped.
  const Guard own = std::exchange(guard, {});
  std::vector<Type> types;
  std::vector<Value> old;
  for (const auto& [location, type] : targets) {
    types.push_back(type);
    if (node.guard != kNoValue)
      old.push_back(type == Type::k64 ? read64(location) : read(location));
  }
  const Value first = with_results(std::move(node), types);
  for (Value i = 0; i < targets.size(); ++i) {
    if (!old.empty()) program[first + i].arguments[1] = old[i];
    types[i] == Type::k64 ? put64(targets[i].location, first + i)
                          : put(targets[i].location, first + i);
  }
  guard = own;
}

Value Translation::run_for(Type result, std::string_view text, std::vector<Value> arguments) {
  return with_results({.op = Op::kEffect,
                       .spread = Spread::kVaries,
                       .guard = is_guarded() ? guard_value() : kNoValue,
                       .text = text,
                       .arguments = std::move(arguments)},
                      {&result, 1});
}

void Translation::mark(Op op, std::string_view text, std::uint64_t number,
                       std::vector<Value> arguments) {
  add_node({.op = op, .number = number, .text = text, .arguments = std::move(arguments)});
}

Value Translation::members(Asker asker) {
  if (given_mask && given_mask->first == guard) return given_mask->second;
  return add_node({.op = Op::kMembers,
                   .type = Type::k32,
                   .number = static_cast<std::uint64_t>(asker),
                   .text = "members ^0, #0",
                   .arguments = {guard_value()}});
}

Value Translation::unknown(Type type, const char* reason) {
  return add_node({.op = Op::kUnknown, .type = type, .spread = Spread::kVaries, .text = reason});
}

void Translation::branch(Value condition, std::uint32_t target) {
  const std::uint32_t following = offset + kInstructionBytes;
  if (bits_in(condition) || target == following)
    return close_block({.op = Op::kJump}, {block_at(bits_in(condition) == 0 ? following : target)});
  const BlockId taken = block_at(target);
  close_block({.op = Op::kBranch, .arguments = {condition}}, {taken, block_at(following)});
}

// The ending gets a block of its own, which a guard may branch around.
void Translation::end_with(Op op, std::string_view text, std::vector<Value> arguments,
                           const std::vector<std::uint32_t>& targets) {
  const BlockId own = new_block();
  if (is_guarded()) {
    const Value condition = guard_value();
    close_block({.op = Op::kBranch, .arguments = {condition}},
                {own, block_at(offset + kInstructionBytes)});
  } else {
    close_block({.op = Op::kJump}, {own});
  }
  std::vector<BlockId> successors;
  successors.reserve(targets.size() + 1);
  for (const std::uint32_t target : targets) successors.push_back(block_at(target));
  if (op == Op::kSwitch) {
    start_block(successors.emplace_back(new_block()));
    close_block({.op = Op::kStop, .text = "trap"}, {});
  }
  start_block(own);
  close_block({.op = op, .text = text, .arguments = std::move(arguments)}, successors);
}

const Cubin::Relocation* Translation::take_relocation() {
  is_relocation_taken_ = true;
  return code.relocation_at(offset);
}

std::string_view Translation::text_before(int instructions) const {
  const std::uint32_t distance = instructions * kInstructionBytes;
  return distance <= offset ? code.text_at(offset - distance) : "";
}

Location after(Location location, int count) {
  if (location == kZero) return kZero;
  require(location + count < (location < kZero ? kZero : kFirstPredicate - 1),
          "a register past the last");
  return location + count;
}

}  // namespace cudnn_shim::lift
