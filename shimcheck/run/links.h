// Links that lead the loader to files which it could not be told of otherwise.
#pragma once

#include "capability/elf/binary_file.h"
#include "support/environment.h"

namespace cudnn_shim::shimcheck {

// Both throw UsageError.

// Below a folder that has a plain name, and that only this user can change. Returns its path.
Path make_link(const Path& target, const Path& name, const Environment& environment);

// The lists of the loader and of container engines have no quoting in common, so a folder with a
// separator or a token in its name is reached through a link.
Path spelled_for_loader(const Path& folder, const Environment& environment);

}  // namespace cudnn_shim::shimcheck
