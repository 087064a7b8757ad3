// Recognizes our binaries after strip, patchelf or another tool has changed them, and takes our
// links out of a program that has to keep such a change.
#pragma once

#include "shimcheck/bundle/content.h"

namespace cudnn_shim::shimcheck {

// Of a library or a folder that a program names.
bool is_our_link(const std::string& name);

// These are false of a file that cannot be read.
bool is_our_library(const Path& file);
// Whether the loader is sent to a bundle's own folder for it.
bool links_bundle_folder(const Path& file);
// The same, or it asks for one of our hooks, to which its folders may no longer lead.
bool has_our_links(const Path& file);
// Whether the file holds nothing that the original lacks, other than our links.
bool is_stripped_copy(const Path& file, const Path& original);

// Nothing of the file moves. Throws BadFile.
Content without_our_links(const Path& file);

}  // namespace cudnn_shim::shimcheck
