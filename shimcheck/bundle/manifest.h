// The record of what `bundle` does to a folder. It is written before any of that is done.
#pragma once

#include "capability/elf/binary_file.h"
#include "shimcheck/layout.h"
#include "support/environment.h"

namespace cudnn_shim::shimcheck {

// Its paths are relative to the bundled folder.
struct Manifest {
  static constexpr int kFormat = 1;
  // Room for thousands of files. It bounds count and depth too, since the parser does not recurse.
  static constexpr std::uint64_t kLargest = 1U << 20U;

  struct File {
    Path path;
    Path original;                 // where what was there is kept; empty if there was nothing
    std::string digest;            // of what we put there
    Path source;                   // for a library, its place in our installation
    std::string interpreter = {};  // for our copy of a link's target, the target's digest
  };

  std::string release;  // that made it

  // What was asked for.
  Environment::Variables settings;  // a relative path in one starts at the bundled folder
  std::vector<std::string> programs;
  std::vector<Generation> generations;
  bool with_backends = false;
  Path kept_path;  // the folder's own, which only --keep-path records

  std::vector<Path> folders;  // that we made, parents first
  std::vector<File> files;

  bool has(const Path& path) const;

  std::string text() const;
  // Throws BadFile.
  static Manifest parse(const std::string& text);
};

// For a manifest's path: whether it lies in our own folder, not among the application's files.
inline bool is_in_bundle_folder(const Path& path) { return *path.begin() == kBundleFolder; }
inline bool is_carried_backend(const Path& path) { return path.parent_path() == backends_folder(); }

}  // namespace cudnn_shim::shimcheck
