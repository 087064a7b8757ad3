// Judges the files of the libraries in symbols/companions.h.
#pragma once

#include "capability/elf/binary_file.h"
#include "capability/gpu/machine.h"

namespace cudnn_shim {

bool is_replaceable_companion(const std::string& soname);

// The soname that its package has, for such a library. Any other name stays.
std::string without_hash(const std::string& soname);

// Each is empty if nothing is known against the file.
std::string lack_of_code(const Path& file, const Machine& machine);
std::string refusal_of_gpus(const Path& file, const std::string& soname, const Machine& machine);

// Whether it has code for the GPUs, suits the driver, and has all the functions of the original, if
// there is one.
bool can_replace(const Path& file, const Path& original, const Machine& machine);

}  // namespace cudnn_shim
