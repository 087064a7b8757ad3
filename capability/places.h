// The folders in which a backend is looked for.
#pragma once

#include <string>
#include <vector>

#include "capability/library_search.h"
#include "support/settings.h"

namespace cudnn_shim {

struct Place {
  Path folder;
  std::string origin;  // why it is searched, for messages
  bool named = false;  // by CUDNN_SHIM_BACKEND
  bool is_hosts_own = false;
};

// The folders that exist, each once, in the order of the search.
std::vector<Place> places_to_search(const Settings& settings, const Process& process,
                                    const LibrarySearch& search);

}  // namespace cudnn_shim
