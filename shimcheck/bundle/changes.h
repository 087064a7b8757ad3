// Making and unmaking a bundle. An original is only ever renamed, never overwritten, and the
// manifest comes first and goes last, so `undo` works from wherever either was stopped. When a
// bundle is made anew, its manifest stays until the next takes its place, so what was asked is
// never lost.
//
// The manifest says what was done. What is there now, only the folder can say.
#pragma once

#include <optional>
#include <set>

#include "shimcheck/bundle/confined_folder.h"
#include "shimcheck/bundle/manifest.h"

namespace cudnn_shim::shimcheck {

struct BundlePlan {
  struct Writing {
    Content content;
    Access access;
    bool is_there = false;  // as an earlier bundle has left it
  };

  Manifest manifest;
  std::vector<Writing> writings;  // one for each of the manifest's files
  std::vector<std::string> notes;
  std::map<Path, std::string> edited_files =
      {};  // the new texts of those that the user has changed
};

// Where the manifest's file of that index waits to take its place.
Path staged_file(std::size_t index);
// Where any other file is written before it gets its name.
Path unfinished_file();

// Nothing if the folder has no bundle. Throws UsageError.
std::optional<Manifest> read_manifest(const ConfinedFolder& folder);

bool is_settings_file(const Path& path);

enum class FileState {
  kOurs,
  kProcessed,  // our library, or a program with our links, that a tool such as strip has changed
  kEdited,     // still a settings file, launcher or other file of ours
  kTheirs,     // an update has put another file there
  kGone,
};

FileState state_of(const ConfinedFolder& folder, const Manifest::File& file);

// Whether every file of the bundle is in place.
bool is_whole(const ConfinedFolder& folder, const Manifest& manifest);
// Whether a command was stopped where files of the application may be out of their places.
bool was_interrupted(const ConfinedFolder& folder, const Manifest& manifest);

// All that follow throw std::system_error.

// Puts a file there in one step. Gives what it lacks of `access`, as Access::give_to.
std::string write_whole(const ConfinedFolder& folder, const Path& path, const Content& content,
                        const Access& access);

// Throws UsageError unless we can make a file with all that access, which is that of `path`.
void check_access(const ConfinedFolder& folder, const Path& path, const Access& access);

// The same holds here, before any file of the application's has been touched.
void apply(const ConfinedFolder& folder, const BundlePlan& plan);

// A backend's files are of use only together, so this completes a set that was being put in place.
void finish_backends(const ConfinedFolder& folder, const Manifest& manifest);

struct Undone {
  std::vector<std::string> notes;
  std::vector<Path> stuck;  // files of ours whose originals are lost
};

// Leaves the folder as it would be if it had never been bundled, but for the manifest and the files
// that are `spared`. A file of the user's is never replaced, and none is deleted that has no copy.
Undone undo(const ConfinedFolder& folder, const Manifest& manifest, const std::set<Path>& spared);
void remove_manifest(const ConfinedFolder& folder);

}  // namespace cudnn_shim::shimcheck
