#pragma once

#include "capability/elf/elf_file.h"
#include "tests/harness/files.h"
#include "tests/harness/gpu_code.h"

namespace cudnn_shim::test {

// Writes dead_kernel_host with that second module. One without images fills the rest of the
// section.
inline void write_host_with(std::string code, const Path& host) {
  const Elf64_Shdr room = *ElfFile(host_file("lifted_kernel_host")).section(".nv_fatbin");
  std::string filler = machine_code_image(std::string(room.sh_size - code.size() - 104, 0), 0);
  filler[0] = 'x';
  code += fat_binary(filler);
  write_file(host,
             read_file(host_file("lifted_kernel_host")).replace(room.sh_offset, code.size(), code));
  std::filesystem::permissions(host, std::filesystem::perms::owner_all);
}

}  // namespace cudnn_shim::test
