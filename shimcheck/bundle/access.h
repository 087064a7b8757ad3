// Who may use a file, and how that passes from an original to the file that takes its place.
#pragma once

#include <sys/types.h>

#include <map>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

struct Access {
  unsigned mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  // The extended attributes, which hold access lists and capabilities too.
  std::map<std::string, std::string> attributes = {};
  // Whether a file must not be made at all if it cannot have every one of these.
  bool is_required = false;

  // Links are followed. Those of a new library of ours, if there is no such file.
  static Access of(const Path& path);
  static Access required_of(const Path& path);

  // Whether such a program gains rights when it starts. The loader then ignores $ORIGIN.
  bool is_privileged() const;

  // Gives a new file all that it can, and names what it could not: "owner". Empty for nothing.
  std::string give_to(int new_file) const;
  // The same for a file that is to keep the attributes which it has besides.
  std::string add_to(int file) const;
};

}  // namespace cudnn_shim::shimcheck
