// Groups the files of a folder into cuDNN installations, by their names alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capability/binary_file.h"
#include "support/version.h"

namespace cudnn_shim {

struct Installation {
  Path main;                // libcudnn.so.*; empty if only parts are there
  std::vector<Path> parts;  // those present, in loading order
  std::vector<std::string> missing_parts;
  int split_generation = 0;  // 8 or 9 when it comes in parts

  // The file that stands for the whole in messages.
  const Path& path() const { return main.empty() ? parts.front() : main; }
  // What must be loaded. The main library of 8 and 9 is a dispatcher that may pick another release.
  std::vector<Path> libraries() const { return split_generation != 0 ? parts : std::vector{main}; }
  bool contains(const Path& file) const;
};

std::vector<Installation> installations_in(const Path& folder);

// From a name such as libcudnn_ops.so.9.10.2, links followed.
std::optional<Version> version_in_name(const Path& file);

}  // namespace cudnn_shim
