// One section of machine code: its instructions, and where control may go in it.
#pragma once

#include "lift/instruction.h"
#include "lift/source_kernel.h"

namespace cudnn_shim::lift {

class SourceCode {
 public:
  static constexpr std::uint32_t kMostInstructions = 1'000'000;

  // Throws Refusal or BadCubin.
  SourceCode(const SourceKernel& kernel, std::uint32_t section, const Listing& listing);

  std::uint32_t section() const { return section_; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(bytes_.size()); }
  std::string_view text_at(std::uint32_t offset) const { return line_at(offset).text; }
  // "0x1a0: SHFL.IDX PT, R9, R11, RZ, 0x1f"
  std::string place_of(std::uint32_t offset) const;
  // The field for a 32-bit number.
  std::uint32_t immediate_at(std::uint32_t offset) const;
  // The offset that the instruction there means by this operand.
  std::uint32_t target_of(std::uint32_t offset, const Operand& operand) const;
  const Cubin::Relocation* relocation_at(std::uint32_t offset) const;

  bool starts_block(std::uint32_t offset) const { return starts_[offset / kInstructionBytes]; }
  // Whether some instruction puts this offset into a register, as it must for a call to return.
  bool is_return_address(std::uint32_t offset) const { return return_addresses_.contains(offset); }
  // Where the indirect branch there may go. Lifted code traps on any other target.
  const std::vector<std::uint32_t>& table_at(std::uint32_t offset) const;
  // Whether the source asked for the collective there, with a mask, or the compiler added it.
  bool is_named_collective(std::uint32_t offset) const { return named_.contains(offset); }
  bool names_any_collective() const { return !named_.empty(); }
  bool copies_asynchronously() const { return copies_asynchronously_; }
  bool has_system_scope() const;

 private:
  Listing::Line line_at(std::uint32_t offset) const;
  bool is_instruction(std::uint64_t offset) const;
  void read_attributes();
  void note_instruction(std::uint32_t offset, std::map<std::uint32_t, std::uint32_t>& table_starts);
  std::uint32_t start_of_table(std::uint32_t branch) const;
  void read_tables(const std::map<std::uint32_t, std::uint32_t>& starts);

  const SourceKernel& kernel_;
  const Listing& listing_;
  std::uint32_t section_;
  std::string_view bytes_;
  Cubin::Relocations relocations_;
  std::vector<bool> starts_;
  std::set<std::uint32_t> return_addresses_;
  std::set<std::uint32_t> named_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> tables_;
  bool copies_asynchronously_ = false;
  mutable std::optional<bool> has_system_scope_;
};

}  // namespace cudnn_shim::lift
