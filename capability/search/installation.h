// Groups the files of a folder into installations, by their names alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capability/elf/binary_file.h"
#include "symbols/catalogue.h"
#include "symbols/version.h"

namespace cudnn_shim {

struct Installation {
  Path main;                // empty if only parts are there
  std::vector<Path> parts;  // those present, in loading order
  std::vector<std::string> missing_parts;
  Generation generation;  // as the names have it

  bool is_split() const { return !generation.parts().empty(); }

  // The file that stands for the whole in messages.
  const Path& path() const { return main.empty() ? parts.front() : main; }
  // What must be loaded. Not a dispatcher, which may pick another release.
  std::vector<Path> libraries() const;
  bool contains(const Path& file) const;
};

std::vector<Installation> installations_in(const Path& folder, const Library& library);

// What a file is, by its soname if that tells.
std::optional<LibraryName> library_name_of(const std::string& soname, const Path& file);

// From a name such as libcudnn_ops.so.9.10.2, links followed.
std::optional<Version> version_in_name(const Path& file);

}  // namespace cudnn_shim
