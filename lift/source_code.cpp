#include "lift/source_code.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "lift/refusal.h"
#include "support/text.h"

namespace cudnn_shim::lift {

SourceCode::SourceCode(const SourceKernel& kernel, std::uint32_t section, const Listing& listing)
    : kernel_(kernel),
      listing_(listing),
      section_(section),
      bytes_(kernel.module.cubin().sections()[section].bytes),
      relocations_(
          kernel.module.cubin().relocations_of(kernel.module.cubin().sections()[section].name)) {
  require(bytes_.size() <= kMostInstructions * kInstructionBytes, "over a million instructions");
  require(bytes_.size() % kInstructionBytes == 0, "code that ends inside an instruction");
  starts_.resize(size() / kInstructionBytes + 1);
  for (const auto& [offset, relocation] : relocations_) {
    require(is_instruction(offset), "a relocation inside an instruction");
    if (relocation.addend) return_addresses_.insert(*relocation.addend);
  }
  read_attributes();
  std::map<std::uint32_t, std::uint32_t> table_starts;
  for (std::uint32_t offset = 0; offset < size(); offset += kInstructionBytes)
    note_instruction(offset, table_starts);
  read_tables(table_starts);
  for (const auto& [branch, targets] : tables_) {
    for (const std::uint32_t target : targets) {
      require(is_instruction(target), "a branch out of the code");
      starts_[target / kInstructionBytes] = true;
    }
  }
}

void SourceCode::read_attributes() {
  const Cubin& cubin = kernel_.module.cubin();
  const std::string_view function =
      cubin.symbols()[kernel_.module.functions_in(section_).begin()->second].name;
  for (const auto& [id, words] : cubin.attributes_in(concat(".nv.info.", function))) {
    if (id == attribute::kNamedCollectives) named_.insert(words.begin(), words.end());
    // For each branch: its offset, a word of flags, a count, and so many targets.
    for (auto at = words.begin(); id == attribute::kBranchTargets && at != words.end();
         at += 3 + at[2]) {
      require(words.end() - at >= 3 && at[2] <= words.end() - at - 3, "a damaged jump table");
      tables_[at[0]].assign(at + 3, at + 3 + at[2]);
    }
  }
}

void SourceCode::note_instruction(std::uint32_t offset,
                                  std::map<std::uint32_t, std::uint32_t>& table_starts) {
  const std::string_view opcode = opcode_in(text_at(offset));
  if (opcode == "MOV" || opcode == "IMAD" || opcode == "HFMA2") {
    if (is_instruction(immediate_at(offset))) return_addresses_.insert(immediate_at(offset));
  } else if (opcode == "BRA" || opcode == "CALL") {
    const Instruction instruction = parse_instruction(text_at(offset));
    if (instruction.has("ABS") || instruction.operands.empty()) return;
    const std::uint32_t target = target_of(offset, instruction.operands.back());
    starts_[target / kInstructionBytes] = true;
    // The path that is always taken has done the __syncwarp that a NOP behind it stands for.
    if (instruction.has("CONV") && text_at(target) == "NOP") named_.erase(target);
  } else if (opcode == "LEPC") {
    const Instruction instruction = parse_instruction(text_at(offset));
    if (instruction.operands.size() == 2)
      return_addresses_.insert(target_of(offset, instruction.operands.back()));
  } else if (opcode == "BSYNC") {
    starts_[offset / kInstructionBytes] = true;
  } else if (opcode == "BRX" || opcode == "BRXU") {
    if (!tables_.contains(offset)) table_starts[offset] = start_of_table(offset);
  } else if (opcode == "LDGDEPBAR") {
    copies_asynchronously_ = true;
  }
}

// Compilers before CUDA 11 do not list a branch's targets. Its register is loaded from bank 2.
std::uint32_t SourceCode::start_of_table(std::uint32_t branch) const {
  constexpr std::uint32_t kFarthestLoad = 256 * kInstructionBytes;
  const std::vector<Operand> own = parse_instruction(text_at(branch)).operands;
  for (std::uint32_t at = branch; !own.empty() && at > 0 && branch - at < kFarthestLoad;) {
    at -= kInstructionBytes;
    if (!opcode_in(text_at(at)).ends_with("LDC")) continue;
    const std::vector<Operand> load = parse_instruction(text_at(at)).operands;
    if (load.size() == 2 && load[0].location == own[0].location && load[1].bank == 2)
      return static_cast<std::uint32_t>(load[1].number);
  }
  throw Refusal("an indirect branch whose targets are unknown", place_of(branch));
}

// A table ends at the next one, or at the first word that is no instruction of its function.
void SourceCode::read_tables(const std::map<std::uint32_t, std::uint32_t>& starts) {
  const auto& functions = kernel_.module.functions_in(section_);
  std::set<std::uint64_t> ends{kernel_.literals.size(), UINT64_MAX};
  for (const auto& [branch, start] : starts) ends.insert(start);
  for (const auto& [branch, start] : starts) {
    std::vector<std::uint32_t>& targets = tables_[branch];
    const std::uint64_t end = std::min(*ends.upper_bound(start), kernel_.literals.size());
    for (std::uint64_t at = start; at + 4 <= end; at += 4) {
      std::uint32_t target = 0;
      std::memcpy(&target, &kernel_.literals[at], sizeof(target));
      if (target == 0 || !is_instruction(target) ||
          functions.upper_bound(target) != functions.upper_bound(branch))
        break;
      targets.push_back(target);
    }
  }
}

bool SourceCode::has_system_scope() const {
  if (!has_system_scope_) {
    has_system_scope_ = false;
    for (std::uint32_t offset = 0; offset < size() && !*has_system_scope_;
         offset += kInstructionBytes)
      has_system_scope_ = text_at(offset).find(".STRONG.SYS") != std::string_view::npos;
  }
  return *has_system_scope_;
}

Listing::Line SourceCode::line_at(std::uint32_t offset) const {
  return listing_.line_of(bytes_.data() + offset);
}

bool SourceCode::is_instruction(std::uint64_t offset) const {
  return offset < size() && offset % kInstructionBytes == 0;
}

std::string SourceCode::place_of(std::uint32_t offset) const {
  char digits[8];
  const std::string_view number(digits, std::to_chars(digits, std::end(digits), offset, 16).ptr);
  return concat("0x", number, ": ", offset < size() ? text_at(offset) : "the end of the code");
}

std::uint32_t SourceCode::immediate_at(std::uint32_t offset) const {
  std::uint32_t bits = 0;
  std::memcpy(&bits, bytes_.data() + offset + 4, sizeof(bits));
  return bits;
}

std::uint32_t SourceCode::target_of(std::uint32_t offset, const Operand& operand) const {
  const std::uint32_t target =
      offset + static_cast<std::uint32_t>(operand.number) - line_at(offset).address;
  if (operand.kind != Operand::Kind::kInteger || !is_instruction(target))
    throw Refusal("a branch out of the code", place_of(offset));
  return target;
}

const Cubin::Relocation* SourceCode::relocation_at(std::uint32_t offset) const {
  const auto found = relocations_.find(offset);
  return found != relocations_.end() ? &found->second : nullptr;
}

const std::vector<std::uint32_t>& SourceCode::table_at(std::uint32_t offset) const {
  return tables_.at(offset);
}

}  // namespace cudnn_shim::lift
