// What the user means by the path that is given to scan.
#pragma once

#include "capability/search/process.h"

namespace cudnn_shim::shimcheck {

struct Target {
  Path root;                     // a file, or the folder from which paths are shown
  std::vector<Path> folders;     // to read whole; none for a file
  Path entry;                    // what is started, if the user has named that
  std::vector<Path> files = {};  // to read besides, with all that they link
  bool is_launcher = false;
  Path script_folder = {};  // among the folders, if it is read only for lying around a script
  std::vector<std::string> unfollowed = {};  // sentences on what a launcher does out of our sight
  std::string image = {};                    // its name, if this process's root folder is one
};

// A name on PATH stands for its file, a python for its packages, and a launcher for its folder
// and for what it starts. Throws UsageError.
Target find_target(const std::string& given, const Environment& environment);

// The executable scripts at the top of the folder and in its bin, less those of Python packages.
std::vector<Path> launchers_in(const Path& folder);

}  // namespace cudnn_shim::shimcheck
