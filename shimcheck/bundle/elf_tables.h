// The tables of an ELF file, as adding our links and taking them out both need them.
#pragma once

#include "capability/elf/elf_file.h"

namespace cudnn_shim::shimcheck {

// These throw BadFile.
std::vector<Elf64_Phdr> segments_of(const BinaryFile& file);
std::vector<Elf64_Shdr> sections_of(const BinaryFile& file);
// Whether it has data at its end, which it may read from its own file.
bool carries_data(const ElfFile& elf);

inline bool is_folder_list(const Elf64_Dyn& entry) {
  return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace cudnn_shim::shimcheck
