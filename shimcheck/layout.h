// Where shimcheck's own installation keeps its libraries.
#pragma once

#include "capability/binary_file.h"

namespace cudnn_shim::shimcheck {

// lib/cudnn-shim, found from shimcheck's own place.
Path library_root();

// A file below it. Throws UsageError if it is missing.
Path installed_file(const Path& relative);

// The relative path of a generation's library.
Path shim_file(int generation, const std::string& soname);

Path own_executable();

}  // namespace cudnn_shim::shimcheck
