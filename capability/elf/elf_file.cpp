#include "capability/elf/elf_file.h"

#include <algorithm>
#include <array>

#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {
namespace {

// Far above anything real; they bound the work on a damaged file.
constexpr std::size_t kMostEntries = 4096;
constexpr std::size_t kMostSymbols = 4'000'000;

constexpr std::uint64_t kUsualText = 128;

void limit_count(std::size_t count, std::size_t most = kMostEntries) {
  if (count > most) throw BadFile("has an implausibly large table");
}

bool is_exported(const Elf64_Sym& symbol) {
  // Version names are listed as absolute symbols.
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
         ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

bool is_imported(const Elf64_Sym& symbol) {
  return symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL;
}

// It reads no more of the table than the name is long.
bool has_text(const std::string& table, std::uint64_t offset, std::string_view name) {
  return offset < table.size() && table.compare(offset, name.size(), name) == 0 &&
         table[offset + name.size()] == '\0';
}

bool expand_origin(std::string& entry, const Path& origin) {
  for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
    if (!entry.starts_with(token)) continue;
    entry.replace(0, token.size(), origin.empty() ? "." : origin.string());
    return true;
  }
  return false;
}

std::vector<Path> expand_search_path(const std::string& list, const Path& origin,
                                     const Path& working_folder,
                                     std::vector<Path>& origin_folders) {
  std::vector<Path> folders;
  for (std::string& entry : entries_of_path(list, ":")) {
    if (expand_origin(entry, origin)) origin_folders.emplace_back(entry);
    if (entry.starts_with('/') || !working_folder.empty())
      folders.push_back(working_folder / entry);
    limit_count(std::max(folders.size(), origin_folders.size()));
  }
  return folders;
}

}  // namespace

ElfFile::ElfFile(const Path& path) : path_(path), file_(path) {
  if (file_.size() < SELFMAG || file_.read_bytes(0, SELFMAG) != ELFMAG) {
    throw BadFile(file_.size() == 0 ? "is empty" : "is not an ELF file");
  }
  const auto header = file_.read<Elf64_Ehdr>(0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    throw ForeignFile();
  }
  // The loader maps a segment without checking, and touching its missing end raises SIGBUS.
  for (const auto& segment :
       file_.read_array<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    if (segment.p_type == PT_GNU_STACK) wants_executable_stack_ = (segment.p_flags & PF_X) != 0;
    if (segment.p_type == PT_LOAD && !file_.holds(segment.p_offset, segment.p_filesz)) {
      throw BadFile("is truncated");
    }
  }
  if (header.e_shnum == 0) throw BadFile("has no section table");
  sections_ = file_.read_array<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  section_names_ = contents(section_at(header.e_shstrndx));
}

const Elf64_Shdr* ElfFile::section(std::string_view name) const {
  for (const Elf64_Shdr& section : sections_) {
    if (has_text(section_names_, section.sh_name, name)) return &section;
  }
  return nullptr;
}

std::string ElfFile::contents(const Elf64_Shdr& section) const {
  return file_.read_bytes(section.sh_offset, section.sh_size);
}

const Elf64_Shdr* ElfFile::section_of_type(std::uint32_t type) const {
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type == type) return &section;
  }
  return nullptr;
}

const Elf64_Shdr& ElfFile::section_at(std::uint64_t index) const {
  if (index >= sections_.size()) throw BadFile("has a damaged section table");
  return sections_[index];
}

// One string at a time: the whole table of a framework's library runs to tens of megabytes.
std::string ElfFile::linked_text(const Elf64_Shdr& section, std::uint64_t offset) const {
  const Elf64_Shdr& table = section_at(section.sh_link);
  if (offset >= table.sh_size) throw BadFile("has a damaged string table");
  const auto up_to = [&](std::uint64_t length) {
    return std::string(text_at(
        file_.read_bytes(table.sh_offset + offset, std::min(length, table.sh_size - offset)), 0));
  };
  std::string text = up_to(kUsualText);
  return text.size() < kUsualText ? text : up_to(kLongestName);
}

Linkage ElfFile::linkage(const Path& working_folder) const {
  Linkage linkage;
  const Elf64_Shdr* dynamic = section_of_type(SHT_DYNAMIC);
  if (dynamic == nullptr) return linkage;
  limit_count(dynamic->sh_size / sizeof(Elf64_Dyn));
  const Path origin = path_.parent_path();
  for (const auto& entry : file_.read_array<Elf64_Dyn>(dynamic->sh_offset, dynamic->sh_size)) {
    const auto text = [&] { return linked_text(*dynamic, entry.d_un.d_val); };
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) linkage.soname = text();
    if (entry.d_tag == DT_NEEDED) expand_origin(linkage.needed.emplace_back(text()), origin);
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
      (entry.d_tag == DT_RPATH ? linkage.rpath : linkage.runpath) =
          expand_search_path(text(), origin, working_folder, linkage.origin_folders);
  }
  if (!linkage.runpath.empty()) linkage.rpath.clear();
  return linkage;
}

std::vector<VersionNeed> ElfFile::version_needs() const {
  std::vector<VersionNeed> needs;
  const Elf64_Shdr* section = section_of_type(SHT_GNU_verneed);
  if (section == nullptr) return needs;
  limit_count(section->sh_info);
  std::uint64_t at = section->sh_offset;
  for (std::uint32_t i = 0; i < section->sh_info; ++i) {
    const auto library = file_.read<Elf64_Verneed>(at);
    limit_count(needs.size() + library.vn_cnt);
    const std::string library_name = linked_text(*section, library.vn_file);
    std::uint64_t version_at = at + library.vn_aux;
    for (int j = 0; j < library.vn_cnt; ++j) {
      const auto version = file_.read<Elf64_Vernaux>(version_at);
      if ((version.vna_flags & VER_FLG_WEAK) == 0) {
        needs.push_back({library_name, linked_text(*section, version.vna_name)});
      }
      version_at += version.vna_next;
    }
    at += library.vn_next;
  }
  return needs;
}

std::vector<std::string> ElfFile::defined_versions() const {
  std::vector<std::string> versions;
  const Elf64_Shdr* section = section_of_type(SHT_GNU_verdef);
  if (section == nullptr) return versions;
  limit_count(section->sh_info);
  std::uint64_t at = section->sh_offset;
  for (std::uint32_t i = 0; i < section->sh_info; ++i) {
    const auto definition = file_.read<Elf64_Verdef>(at);
    if ((definition.vd_flags & VER_FLG_BASE) == 0) {
      const auto name = file_.read<Elf64_Verdaux>(at + definition.vd_aux);
      versions.push_back(linked_text(*section, name.vda_name));
    }
    at += definition.vd_next;
  }
  return versions;
}

const ElfFile::Symbols& ElfFile::symbols() const {
  if (symbols_) return *symbols_;
  const Elf64_Shdr* table = section_of_type(SHT_DYNSYM);
  if (table == nullptr) return symbols_.emplace();
  limit_count(table->sh_size / sizeof(Elf64_Sym), kMostSymbols);
  return symbols_.emplace(Symbols{file_.read_array<Elf64_Sym>(table->sh_offset, table->sh_size),
                                  contents(section_at(table->sh_link))});
}

// Any number of symbols can share one long name, so the sum of their lengths has a limit too.
std::vector<std::string> ElfFile::names_of(bool (*is_wanted)(const Elf64_Sym&)) const {
  std::vector<std::string> names;
  std::size_t bytes = 0;
  for (const Elf64_Sym& symbol : symbols().entries) {
    if (is_wanted(symbol))
      bytes += names.emplace_back(text_at(symbols().names, symbol.st_name)).size();
    limit_count(bytes, BinaryFile::kLargestRead);
  }
  return names;
}

std::uint64_t ElfFile::appended_bytes() const {
  std::uint64_t end = file_.read<Elf64_Ehdr>(0).e_shoff + sections_.size() * sizeof(Elf64_Shdr);
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  return file_.size() - std::min(end, file_.size());
}

bool ElfFile::is_loaded_as(const link_map& object) const {
  const Elf64_Shdr* dynamic = section_of_type(SHT_DYNAMIC);
  return dynamic != nullptr &&
         object.l_addr + dynamic->sh_addr == reinterpret_cast<Elf64_Addr>(object.l_ld);
}

std::vector<std::string> ElfFile::exported_names() const { return names_of(is_exported); }
std::vector<std::string> ElfFile::imported_names() const { return names_of(is_imported); }

// By the loader's own index, since cuDNN's symbol tables run to megabytes.
std::optional<Elf64_Sym> ElfFile::find_export(std::string_view name) const {
  const Elf64_Shdr* table = section_of_type(SHT_DYNSYM);
  const Elf64_Shdr* index = section_of_type(SHT_GNU_HASH);
  if (table == nullptr) return std::nullopt;
  if (index == nullptr) {
    for (const Elf64_Sym& symbol : symbols().entries) {
      if (is_exported(symbol) && has_text(symbols().names, symbol.st_name, name)) return symbol;
    }
    return std::nullopt;
  }
  const auto [buckets, first_indexed, filter_words, unused] =
      file_.read<std::array<std::uint32_t, 4>>(index->sh_offset);
  if (buckets == 0) return std::nullopt;
  std::uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  const std::uint64_t words = index->sh_offset + 16 + std::uint64_t{filter_words} * 8;
  const auto word = [&](std::uint64_t at) { return file_.read<std::uint32_t>(words + at * 4); };
  const std::uint64_t first = word(hash % buckets);
  for (std::uint64_t at = first; at >= first_indexed && first != 0; ++at) {
    limit_count(at - first);
    // Each is a symbol's hash, with the lowest bit set for the last of its bucket.
    const std::uint32_t link = word(buckets + at - first_indexed);
    if ((link | 1U) == (hash | 1U)) {
      const auto symbol = file_.read<Elf64_Sym>(table->sh_offset + at * sizeof(Elf64_Sym));
      if (is_exported(symbol) && linked_text(*table, symbol.st_name) == name) return symbol;
    }
    if ((link & 1U) != 0) break;
  }
  return std::nullopt;
}

std::string ElfFile::bytes_of(std::string_view name, std::uint64_t limit) const {
  const auto symbol = find_export(name);
  return symbol ? bytes_at(symbol->st_value, std::min(limit, symbol->st_size)) : "";
}

// By address: patchelf renumbers sections without always updating the symbols.
std::string ElfFile::bytes_at(std::uint64_t address, std::uint64_t count) const {
  for (const Elf64_Shdr& home : sections_) {
    if (home.sh_type == SHT_PROGBITS && (home.sh_flags & SHF_ALLOC) != 0 &&
        address - home.sh_addr < home.sh_size)
      return file_.read_bytes(home.sh_offset + (address - home.sh_addr), count);
  }
  return {};
}

Linkage linkage_or_nothing(const Path& path, const Path& working_folder) {
  try {
    return ElfFile(path).linkage(working_folder);
  } catch (const BadFile&) {
    return {};
  }
}

bool is_shim(const Path& path) {
  try {
    return ElfFile(path).exports(kShimMarker);
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace cudnn_shim
