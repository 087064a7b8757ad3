// The libraries that loading a file would bring in.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "capability/search/library_search.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {

struct Link {
  std::string soname;
  Path file;                 // empty if the loader would find none
  Path requester;            // the first file to ask for it
  bool is_at_start = false;  // the loader follows it before the program runs
  Generation meant = {};     // where the name does not tell, and something else has
};

// Each name once, in the loader's order. What is loaded already is left out, and so are the parts
// that a library of the catalogue links, which are judged with it.
std::vector<Link> links_of(const Path& file, const LibrarySearch& search);

// The file that a library's main file gets when it asks for a part. Empty for none.
Path part_found_by(const Path& main, Generation generation, std::string_view part,
                   const LibrarySearch& search);

// Whether the first file calls a function of the second. False if either cannot be read.
bool imports_from(const Path& user, const Path& library);

// Some files call a library that they do not link, and that only comes with one that they do. These
// are the links that would so be lost with the `replaced` files.
std::vector<Link> links_relied_on(const Path& file, const std::vector<Link>& links,
                                  const std::set<Path>& replaced, const LibrarySearch& search);

}  // namespace cudnn_shim
