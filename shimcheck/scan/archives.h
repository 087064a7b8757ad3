// Java's programs keep their libraries in jars, and unpack them when they start. So does this.
#pragma once

#include <map>
#include <optional>

#include "shimcheck/scratch_folder.h"

namespace cudnn_shim::shimcheck {

bool is_named_like_library(const Path& file);
bool is_jar(const Path& file);
// Whether it is another kind of archive that may hold libraries. Throws BadFile.
bool may_hide_libraries(const Path& file);

// What it has unpacked is removed with it, or with the process however that ends.
class Archives {
 public:
  static constexpr std::uint64_t kMostBytes = std::uint64_t{8} << 30U;

  // Gives its libraries and programs, and the jars within it. `name` is what to call it. Throws
  // BadFile.
  std::vector<Path> unpack(const Path& jar, const std::string& name);

  bool holds(const Path& file) const;
  // The text with each unpacked file named as "app.jar!/libx.so".
  std::string with_their_names(std::string text) const;

 private:
  std::optional<ScratchFolder> folder_;
  std::map<std::string, std::string> names_;  // by the folder that each was unpacked into
  std::uint64_t bytes_ = 0;
};

}  // namespace cudnn_shim::shimcheck
