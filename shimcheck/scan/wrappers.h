// What a shell script starts, as far as its text tells. It is never run.
#pragma once

#include <set>

#include "capability/search/process.h"

namespace cudnn_shim::shimcheck {

// The program that one of pyenv's wrappers stands for. Any other file stands for itself.
Path behind_pyenv(const Path& file, const Environment& environment);

struct Started {
  std::set<Path> programs;
  std::set<Path> pythons;
  std::vector<std::string> unfollowed;
};

Started started_by(const Path& script, const Environment& environment);

// Empty for a script in another language.
Path python_of(const Path& script, const Environment& environment);

}  // namespace cudnn_shim::shimcheck
