// What `docker save`, `docker export` and the tools for OCI images write.
#pragma once

#include "capability/elf/binary_file.h"
#include "support/environment.h"

namespace cudnn_shim::shimcheck {

bool may_be_tar(const BinaryFile& file);

// Unpacks it into `root`, and returns its variables. Nothing if it is another kind of archive.
// `spool` is a name for a file of its own. Throws BadFile or UsageError.
std::optional<Environment> unpack_saved_image(const Path& archive, const Path& root,
                                              const Path& spool);

}  // namespace cudnn_shim::shimcheck
