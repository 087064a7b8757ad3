#include "shimcheck/bundle/elf_tables.h"

#include <algorithm>

namespace cudnn_shim::shimcheck {

std::vector<Elf64_Phdr> segments_of(const BinaryFile& file) {
  const auto header = file.read<Elf64_Ehdr>(0);
  return file.read_array<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
}

std::vector<Elf64_Shdr> sections_of(const BinaryFile& file) {
  const auto header = file.read<Elf64_Ehdr>(0);
  return file.read_array<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
}

// PyInstaller's archive has a section of its own, and is found from the file's end all the same.
bool carries_data(const ElfFile& elf) {
  constexpr std::uint64_t kMostPadding = 4096;
  const BinaryFile& file = elf.file();
  const auto header = file.read<Elf64_Ehdr>(0);
  std::uint64_t end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  for (const Elf64_Phdr& segment : segments_of(file))
    end = std::max(end, segment.p_offset + segment.p_filesz);
  for (const Elf64_Shdr& section : sections_of(file)) {
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  // patchelf leaves zeros there.
  const std::uint64_t rest = file.size() - std::min(end, file.size());
  return elf.section("pydata") != nullptr || rest > kMostPadding ||
         file.read_bytes(file.size() - rest, rest).find_first_not_of('\0') != std::string::npos;
}

}  // namespace cudnn_shim::shimcheck
