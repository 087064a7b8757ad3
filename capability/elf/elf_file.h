// What an ELF file says about itself, read without loading it. Every member may throw BadFile.
#pragma once

#include <link.h>

#include <optional>
#include <string>
#include <vector>

#include "capability/elf/binary_file.h"

namespace cudnn_shim {

struct Linkage {
  std::string soname;
  std::vector<std::string> needed;
  // $ORIGIN is expanded, here and above. The loader ignores an RPATH beside a RUNPATH.
  std::vector<Path> rpath;
  std::vector<Path> runpath;
  std::vector<Path> origin_folders;  // those of the two that move with the file
};

struct VersionNeed {
  std::string library;
  std::string version;
};

class ElfFile {
 public:
  // Refuses a file that is not whole, or not for this machine.
  explicit ElfFile(const Path& path);

  const BinaryFile& file() const { return file_; }
  const Elf64_Shdr* section(std::string_view name) const;
  std::string contents(const Elf64_Shdr& section) const;

  // Relative folders start at `working_folder`, and are left out without one.
  Linkage linkage(const Path& working_folder = {}) const;
  bool wants_executable_stack() const { return wants_executable_stack_; }
  std::vector<VersionNeed> version_needs() const;
  std::vector<std::string> defined_versions() const;

  std::vector<std::string> exported_names() const;
  std::vector<std::string> imported_names() const;
  bool exports(std::string_view name) const { return find_export(name).has_value(); }
  // The code or data of an exported symbol, up to `limit` bytes; empty if there is none.
  std::string bytes_of(std::string_view name, std::uint64_t limit) const;
  // The same for an address.
  std::string bytes_at(std::uint64_t address, std::uint64_t count) const;

  // Those after all of its sections, and after their table.
  std::uint64_t appended_bytes() const;
  // Whether the loader made that object of this file. Its path may lead to another by now.
  bool is_loaded_as(const link_map& object) const;

  const Elf64_Shdr* section_of_type(std::uint32_t type) const;
  const Elf64_Shdr& section_at(std::uint64_t index) const;

 private:
  struct Symbols {
    std::vector<Elf64_Sym> entries;
    std::string names;
  };

  std::string linked_text(const Elf64_Shdr& section, std::uint64_t offset) const;
  const Symbols& symbols() const;
  std::vector<std::string> names_of(bool (*is_wanted)(const Elf64_Sym&)) const;
  std::optional<Elf64_Sym> find_export(std::string_view name) const;

  Path path_;
  BinaryFile file_;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
  bool wants_executable_stack_ = false;
  mutable std::optional<Symbols> symbols_;
};

// For files that only add a hint: one that cannot be read links to nothing and exports nothing.
Linkage linkage_or_nothing(const Path& path, const Path& working_folder = {});
bool is_shim(const Path& path);

}  // namespace cudnn_shim
