// The bytes of a file that `bundle` writes. A backend's run to a gigabyte, so they come in pieces.
#pragma once

#include <functional>
#include <map>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

struct Content {
  Path start = {};                                  // a file to copy first, if any
  std::map<std::uint64_t, std::string> edits = {};  // over that copy, by their offsets
  std::string end = {};

  // These throw BadFile.
  void for_each_piece(const std::function<void(std::string_view)>& take) const;
  // Tells our file from one that has been changed since. It is no defence against forgery.
  std::string digest() const;
};

// A regular file, and no link to one.
bool is_plain_file(const Path& file);

// Without reading it, if its size already tells.
bool has_digest(const Path& file, const std::string& digest);

// False unless both are plain files that can be read.
bool have_same_bytes(const Path& one, const Path& other);
// In a stretch of each. Throws BadFile.
bool have_same_bytes(const BinaryFile& one, std::uint64_t start, const BinaryFile& other,
                     std::uint64_t other_start, std::uint64_t size);

// A library of ours with the name of its place at its end, where the loader does not look. This
// gives it a digest of its own, so a copy that the user makes of it leads to the right original.
Content labelled(const Path& library, const Path& place);

}  // namespace cudnn_shim::shimcheck
