// The libraries that loading a file would bring in.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "capability/search/library_search.h"

namespace cudnn_shim {

struct Link {
  std::string soname;
  Path file;       // empty if the loader would find none
  Path requester;  // the first file to ask for it
};

// Each name once, in the loader's order. What is loaded already is left out, and so are the parts
// that a library of the catalogue links, which are judged with it.
std::vector<Link> links_of(const Path& file, const LibrarySearch& search);

// Some files call a library that they do not link, and that only comes with one that they do. These
// are the links that would so be lost with the `replaced` files.
std::vector<Link> links_relied_on(const Path& file, const std::vector<Link>& links,
                                  const std::set<Path>& replaced, const LibrarySearch& search);

}  // namespace cudnn_shim
