// NVIDIA's images hold a driver of their own, which fails on a host that has a newer one.
#pragma once

#include "capability/search/library_search.h"

namespace cudnn_shim::shimcheck {

// If the program would get such a one that fails, and the host's works: a folder to put first on
// its library path. This process then uses the host's driver too. Else an empty path.
Path way_past_compat_driver(const LibrarySearch& search, const Environment& environment);

}  // namespace cudnn_shim::shimcheck
