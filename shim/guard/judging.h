// Judges the files that really load. An unfit copy of one of NVIDIA's libraries, shared or static,
// is redirected to our stand-ins, or else refused.
#pragma once

#include "capability/elf/binary_file.h"

namespace cudnn_shim::preload {

// A shim is about to open this file, which it has judged itself.
void note_backend(const Path& file);

// Some files never call the start hook. Each of them is judged here, before it can reach the GPU.
void judge_files_that_slipped_by();

}  // namespace cudnn_shim::preload
