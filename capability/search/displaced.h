// The real library that a program would have loaded if no shim had taken its place.
#pragma once

#include "capability/search/process.h"
#include "support/settings.h"

namespace cudnn_shim {

struct Displaced {
  Release release;  // its version is known
  // The program brought it along. Otherwise it is the machine's, found on the loader's path.
  bool is_programs_own;
};

// What is installed only to be a backend does not count. Nothing if there is no other copy.
std::optional<Displaced> find_displaced(const Settings& settings, const Process& process,
                                        Generation generation);

}  // namespace cudnn_shim
