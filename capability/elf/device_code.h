// Finds the GPU code in an ELF file.
#pragma once

#include <vector>

#include "capability/elf/elf_file.h"
#include "code/module.h"

namespace cudnn_shim {

// The first `most` modules of the file's fat binary.
std::vector<Module> read_modules(const ElfFile& library, std::size_t most = SIZE_MAX);

// The objects that its relocatable code was linked from. For a GPU that the linked module has no
// code for, the driver links them anew.
std::vector<Module> read_relocatable_objects(const ElfFile& library);
// Gives each linked module the PTX that all of the objects have, since it can run wherever that
// can.
void note_linkable(const ElfFile& library, const std::vector<Module>& objects,
                   std::vector<Module>& modules);

// Whether a runtime of before CUDA 11.2 loads them. A compiler comes with its runtime.
bool are_for_old_runtime(const std::vector<Module>& modules);
// Whether, under a later runtime, the file's kernels are compiled one by one at their first use.
bool is_deferred_by_placeholders(const ElfFile& file, const std::vector<Module>& modules,
                                 Version capability);

// The images that the library is really built for. Libraries also carry the odd module for a GPU
// that they do not support, so an image must be in a fair share of a sample of the modules.
std::vector<DeviceImage> common_images(const ElfFile& library);

}  // namespace cudnn_shim
