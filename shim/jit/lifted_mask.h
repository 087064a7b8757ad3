// Host code chooses kernels and the sizes of their tiles by the compute capability. So a file whose
// kernels are lifted is shown the one that they were built for.
#pragma once

#include <link.h>

#include "capability/elf/binary_file.h"
#include "shim/driver/interposer.h"
#include "symbols/version.h"

namespace cudnn_shim::jit {

// For each file with GPU code, before it runs.
void note_file_for_mask(const Path& file);
// Some linkers give a program no start-up code that tells us of it.
void note_program_for_mask();
// Leads the questions of the program's loaded files to the mask, if any of them may need it.
void mask_linked_queries();
// Null to leave the function as it is.
void* mask_for(const preload::LookUp& look_up);
// Whether a file was told that capability in place of the true one.
bool was_shown(Version capability);

}  // namespace cudnn_shim::jit
