// Making and unmaking a bundle. An original is only ever renamed, never copied or overwritten, and
// the manifest comes first and goes last, so `undo` works from wherever either was stopped.
#pragma once

#include "shimcheck/bundle/confined_folder.h"
#include "shimcheck/bundle/manifest.h"

namespace cudnn_shim::shimcheck {

struct Plan {
  struct Content {
    std::string bytes;
    unsigned mode;
  };

  Manifest manifest;
  std::vector<Content> contents;  // one for each of the manifest's files
  std::vector<std::string> notes;
};

// Nothing if the folder has no bundle. Throws UsageError.
std::optional<Manifest> read_manifest(const ConfinedFolder& folder);

// Whether every file of the bundle is in place. Settings files and launchers may have been edited.
bool is_whole(const ConfinedFolder& folder, const Manifest& manifest);

// These throw std::system_error.
void apply(const ConfinedFolder& folder, const Plan& plan);
// A file that has been changed since we wrote it is kept under another name. Returns those names.
std::vector<Path> undo(const ConfinedFolder& folder, const Manifest& manifest);

}  // namespace cudnn_shim::shimcheck
