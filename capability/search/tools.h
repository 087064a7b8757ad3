// Finds NVIDIA's programs, and the files that go with them, in toolkits and wheels.
#pragma once

#include "capability/elf/binary_file.h"
#include "support/environment.h"

namespace cudnn_shim {

// A tool is named by its path in a toolkit, such as "bin/ptxas".

// Below a folder that pip or conda has installed it into, or a toolkit's. Empty if it is not there.
Path tool_below(const Path& folder, const Path& tool);

// The copies of a program that no stranger can change: below `first`, fetched, on the PATH, and in
// toolkits.
std::vector<Path> find_tools(const Path& tool, const Environment& environment,
                             const std::vector<Path>& first = {});

}  // namespace cudnn_shim
