#include "code/cubin.h"

#include <elf.h>

#include <cstring>

#include "support/text.h"

namespace cudnn_shim {
namespace {

constexpr std::uint8_t kKernelFlag = 0x10;
constexpr std::uint8_t kManagedFlag = 4;
constexpr std::uint8_t kAbiWithMovedFlags = 8;
constexpr std::uint8_t kFormWithWords = 4;
// Names may overlap in their table. A bound on each keeps the work linear in the file's size.
constexpr std::size_t kLongestSymbol = 1U << 16U;

std::string_view slice(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) throw BadCubin("is cut short or damaged");
  return bytes.substr(at, size);
}

template <class T>
T record_at(std::string_view bytes, std::uint64_t at) {
  T record;
  std::memcpy(&record, slice(bytes, at, sizeof(T)).data(), sizeof(T));
  return record;
}

std::string_view name_at(std::string_view table, std::uint64_t at) {
  const std::string_view rest = table.substr(std::min(at, table.size()), kLongestSymbol);
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) throw BadCubin("has a damaged table of names");
  return rest.substr(0, end);
}

int architecture_in(const Elf64_Ehdr& header) {
  const bool has_moved_flags = header.e_ident[EI_ABIVERSION] >= kAbiWithMovedFlags;
  return static_cast<int>(header.e_flags >> (has_moved_flags ? 8U : 0U) & 0xFFU);
}

}  // namespace

Cubin::Cubin(std::string_view image) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  if (!image.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != kCubinMachine || header.e_shentsize != sizeof(Elf64_Shdr))
    throw BadCubin("is not 64-bit machine code for an NVIDIA GPU");
  if (header.e_shnum == 0) throw BadCubin("has no sections, or more than the limit of 65,279");
  const bool has_moved_flags = header.e_ident[EI_ABIVERSION] >= kAbiWithMovedFlags;
  architecture_ = architecture_in(header);
  virtual_architecture_ = has_moved_flags ? 0 : static_cast<int>(header.e_flags >> 16U & 0xFFU);
  is_linked_ = header.e_type == ET_EXEC;

  const std::string_view table = slice(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto row = [table](std::size_t index) {
    return record_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr));
  };
  const auto bytes_of = [image](const Elf64_Shdr& section) {
    return slice(image, section.sh_offset, section.sh_size);
  };
  const std::string_view names = bytes_of(row(header.e_shstrndx));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr raw = row(index);
    const std::string_view name = name_at(names, raw.sh_name);
    // Before linking, these have types of NVIDIA's own.
    const bool is_room = raw.sh_type == SHT_NOBITS || name == ".nv.global" ||
                         name.starts_with(".nv.shared") || name.starts_with(".nv.local");
    sections_.push_back({name, is_room ? "" : bytes_of(raw), raw.sh_size, raw.sh_info});
    by_name_.emplace(name, index);
  }
  // In the newer format it follows the note's header, its maker's name and a version.
  if (const std::string_view note = section(".note.nv.cuinfo").bytes; note.size() >= 28)
    virtual_architecture_ = record_at<std::uint16_t>(note, 26);
  const auto symbols = by_name_.find(".symtab");
  if (symbols == by_name_.end()) throw BadCubin("has no table of symbols");
  read_symbols(sections_[symbols->second].bytes, bytes_of(row(row(symbols->second).sh_link)));
}

void Cubin::read_symbols(std::string_view table, std::string_view names) {
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
    const auto raw = record_at<Elf64_Sym>(table, at);
    const auto type = static_cast<std::uint8_t>(ELF64_ST_TYPE(raw.st_info));
    const std::uint32_t section = raw.st_shndx < sections_.size() ? raw.st_shndx : 0;
    symbols_.push_back({name_at(names, raw.st_name), type,
                        type == STT_FUNC && section != 0 && (raw.st_other & kKernelFlag) != 0,
                        type != STT_FUNC && (raw.st_other & kManagedFlag) != 0, section,
                        raw.st_value, raw.st_size});
  }
}

std::optional<Module> cubin_at(const char* address) {
  if (std::strncmp(address, ELFMAG, SELFMAG) != 0) return std::nullopt;
  const auto header = record_at<Elf64_Ehdr>({address, sizeof(Elf64_Ehdr)}, 0);
  if (header.e_machine != kCubinMachine || header.e_ident[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  Module module;
  const int architecture = architecture_in(header);
  module.images = {{.architecture = target_of(architecture)}};
  // Its tables follow its sections.
  module.size = std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                         header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  return module;
}

const Cubin::Section& Cubin::section(std::string_view name) const {
  static constexpr Section kNone{};
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? sections_[found->second] : kNone;
}

Cubin::Relocations Cubin::relocations_of(std::string_view section_name) const {
  Relocations found;
  for (const bool has_addends : {false, true}) {
    const std::string_view table =
        section(concat(has_addends ? ".rela" : ".rel", section_name)).bytes;
    const std::size_t step = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (std::size_t at = 0; at < table.size(); at += step) {
      const auto raw = record_at<Elf64_Rel>(table, at);
      Relocation relocation{static_cast<std::uint32_t>(ELF64_R_TYPE(raw.r_info)),
                            static_cast<std::uint32_t>(ELF64_R_SYM(raw.r_info)), std::nullopt};
      if (has_addends) relocation.addend = record_at<Elf64_Rela>(table, at).r_addend;
      if (relocation.symbol >= symbols_.size() || !found.emplace(raw.r_offset, relocation).second)
        throw BadCubin("has a damaged table of relocations");
    }
  }
  return found;
}

std::vector<Cubin::Attribute> Cubin::attributes_in(std::string_view section_name) const {
  struct Head {
    std::uint8_t form;
    std::uint8_t id;
    std::uint16_t value;
  };
  const std::string_view bytes = section(section_name).bytes;
  std::vector<Attribute> attributes;
  for (std::size_t at = 0; at < bytes.size();) {
    const auto head = record_at<Head>(bytes, at);
    at += sizeof(head);
    Attribute& attribute = attributes.emplace_back(Attribute{head.id, {}});
    if (head.form != kFormWithWords) {
      attribute.words = {head.value};
      continue;
    }
    const std::string_view data = slice(bytes, at, head.value);
    for (std::size_t word = 0; word + 4 <= data.size(); word += 4)
      attribute.words.push_back(record_at<std::uint32_t>(data, word));
    at += data.size();
  }
  return attributes;
}

}  // namespace cudnn_shim
