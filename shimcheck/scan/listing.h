// The files below a target's folders that may be a part of the program.
#pragma once

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

struct Listing {
  std::vector<Path> files;      // sorted. Links are among them only where they lead elsewhere
  std::vector<Path> libraries;  // every file and link that is named like one
  std::vector<Path> inner_bundles;
  std::vector<Path> unfollowed_links;  // to folders elsewhere
  std::vector<std::pair<Path, std::error_code>> unreadable;
};

struct ListingOptions {
  bool enters_bundles = true;
  bool follows_editable_installs = true;
};

// Throws UsageError if one of these folders itself cannot be read.
Listing list_files(const std::vector<Path>& folders, ListingOptions options);

}  // namespace cudnn_shim::shimcheck
