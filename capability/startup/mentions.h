// How a file uses a library that it is not linked to, as far as its texts tell.
#pragma once

#include <set>

#include "capability/elf/elf_file.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {

// The library's functions whose names are among the file's texts. Throws BadFile.
std::set<std::string> functions_named_in(const ElfFile& file, const Library& library);

// The generations that have the most of those functions, newest first.
std::vector<Generation> generations_with(const std::set<std::string>& functions,
                                         const Library& library);

// The one that a name stands for by itself, or else by the file behind it.
Generation generation_asked_for(const LibraryName& name, const Path& file);

// The one that the file's Python package says it was built for; unknown if it does not say.
Generation generation_stated_for(const Path& file, const Library& library);

// The one that a name stands for, by all that tells. `file` is what the name leads to, and may be
// empty. Unknown if nothing tells.
Generation generation_meant(const LibraryName& name, const Path& file, const Path& requester);

}  // namespace cudnn_shim
