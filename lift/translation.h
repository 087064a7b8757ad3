// Turns one routine's instructions into nodes. This is what the rows in instructions/ work with.
#pragma once

#include "lift/builder.h"
#include "lift/refusal.h"
#include "lift/source_code.h"

namespace cudnn_shim::lift {

// What the routines of one kernel share.
struct Routines {
  // The index of its function, which is translated at the first request.
  std::size_t at(std::uint32_t section, std::uint32_t offset);

  const SourceKernel& kernel;
  const Listing& listing;
  Program& program;
  std::map<std::uint32_t, SourceCode> code{};
  // Nothing for one that is being translated.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::optional<std::size_t>> known{};
  int depth = 0;
  // The offset in bank 0 that each location from kFirstAmbient on stands for.
  std::vector<std::uint32_t> ambient{};
};

class Translation : public Builder {
 public:
  // Where a result goes.
  struct Target {
    Location location;
    Type type = Type::k32;
  };
  struct Guard {
    Value predicate = kNoValue;
    bool is_inverted = false;

    friend bool operator==(const Guard&, const Guard&) = default;
  };

  Translation(Routines& all, const SourceCode& source, std::uint32_t entry);
  Function translate();

  // Modifiers. One that is not taken refuses the kernel.
  bool take(std::string_view modifier) { return !take_any({modifier}).empty(); }
  // The first that the instruction has of these, or `otherwise`.
  std::string_view take_any(std::initializer_list<std::string_view> choices,
                            std::string_view otherwise = {});
  // The same, and one of them must be there.
  std::string_view take_one(std::initializer_list<std::string_view> choices);
  // Fills in a pattern's braces. "{RM|RZ:.rn}" takes either modifier and gives ".rm" or ".rz", or
  // else ".rn". "{U32=u:s}" gives "u" or else "s". After ":!" stands no default.
  std::string spell(std::string_view pattern);
  std::string_view keep(std::string text) { return program.keep(std::move(text)); }

  // Operands, from left to right. One that is not taken refuses the kernel too.
  const Operand& next();
  bool next_is(Operand::Kind kind) const;
  std::size_t operands_left() const { return instruction.operands.size() - taken_; }
  Location next_register();
  Location next_predicate_target();
  std::int64_t next_number();
  std::string_view next_name();

  // The next operand's value, with its sign and selector applied.
  Value predicate();
  Value integer();
  Term term();  // it leaves a minus sign to the sum
  Value integer64();
  Value real();
  Value real_bits();  // a NaN keeps its payload
  Value real64();
  Value halves(std::string_view format);
  Value half();
  // A word of a register, constant or immediate, whatever its sign and suffix are.
  Value word_of(const Operand& operand, int index = 0);
  Value read(Location location);
  Value read64(Location location);
  // `format` is "b32", "u8", "s16" or the like.
  Value constant_at(const Operand& operand, int extra_offset, std::string_view format);
  Value parameter_word(std::uint32_t at);
  Value upper_half_of_shared_window();
  // Where offset 0 of the machine code's shared memory lies.
  Value shared_base();

  // Results take effect when the instruction ends, and only where its guard holds.
  void put(Location location, Value value);
  void put64(Location location, Value value);
  void commit();
  // The registers that hold `equal` hold `value` from now on.
  void prefer(Value value, Value equal);
  // For what must not run where the guard fails.
  void run(Op op, std::string_view text, std::vector<Value> arguments,
           const std::vector<Target>& targets = {}, Spread spread = Spread::kVaries);
  void run(Node node, const std::vector<Target>& targets);
  // The same for results that need more work before they are put. Returns the first.
  Value run_for(Type result, std::string_view text, std::vector<Value> arguments);
  Value guard_value();
  bool is_guarded() const { return guard.predicate != kNoValue; }
  void mark(Op op, std::string_view text, std::uint64_t number, std::vector<Value> arguments = {});
  Value members(Asker asker);
  Value unknown(Type type, const char* reason);

  // Control. Each of these ends the block.
  void branch(Value condition, std::uint32_t target);
  void end_with(Op op, std::string_view text, std::vector<Value> arguments = {},
                const std::vector<std::uint32_t>& targets = {});
  void end_block() { branch(truth(true), offset + kInstructionBytes); }

  const Cubin::Relocation* take_relocation();
  std::string_view text_before(int instructions) const;
  // Whether the compiler wrote this routine, for a division or a collective.
  bool is_compilers_routine() const { return is_compilers_; }

  Routines& routines;
  const SourceKernel& kernel;
  const SourceCode& code;
  Function function;
  Instruction instruction;
  Guard guard;
  // A mask that holds for the next collectives with this guard, and for nothing else.
  std::optional<std::pair<Guard, Value>> given_mask;

 private:
  BlockId new_block();
  BlockId block_at(std::uint32_t start);
  void start_block(BlockId block);
  void close_block(Node ending, const std::vector<BlockId>& successors);
  void translate_block(std::uint32_t start);
  void translate_instruction();
  void describe_interface();
  Value latest(Location location);

  Value address_of(const Cubin::Relocation& relocation, std::int64_t stored_addend);
  Value variables_at(std::uint64_t place);
  Value from_bank0(std::int64_t at, Value index, std::string_view format);
  Value from_bank2(std::int64_t at, Value index, std::string_view format);
  Value from_bank3(std::int64_t at, Value index, std::string_view format);
  Value from_bank4(std::int64_t at, Value index);
  Value driver_word(std::uint32_t at);
  Value shared_window();
  Value stack_address();

  std::uint32_t entry_;
  bool is_compilers_;
  std::map<std::uint32_t, BlockId> blocks_;
  std::set<std::uint32_t> untranslated_;
  BlockId block_ = 0;
  bool is_open_ = false;
  std::vector<Value> nodes_of_block_;
  std::map<Location, Value> held_;
  Locations changed_;
  std::vector<std::pair<Location, Value>> pending_;
  std::size_t taken_ = 0;
  bool is_relocation_taken_ = false;
};

// The register so many after this one. RZ stays RZ.
Location after(Location location, int count);

}  // namespace cudnn_shim::lift
