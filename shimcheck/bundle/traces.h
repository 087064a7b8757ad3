// Looks through an application for what a bundle has left in it, whatever any manifest says.
#pragma once

#include <optional>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

// Its plain files, relative to the root. Our own folders and the bundles inside it are left out.
std::vector<Path> files_of_application(const Path& root);

// Most files need not be opened to see that they are neither program nor library.
bool may_be_binary(const Path& file);

// For a folder without a manifest: a file that shows it to have been a bundle.
std::optional<Path> trace_of_bundle(const Path& root);

// What a user does about that.
inline constexpr const char* kLostBundleAdvice =
    "`cp -r app/*` and some archivers leave that hidden folder out. Copy the application again "
    "with it, as `cp -a app` does, or reinstall it";

}  // namespace cudnn_shim::shimcheck
