// The folders and links that lead to a file, and who may write to each.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cudnn_shim {

// By their names alone, which have no dots and do not end in a slash.
inline bool is_at_or_below(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

struct Station {
  std::filesystem::path path;  // with no link before its last name
  mode_t mode = 0;
  uid_t owner = 0;
  // Those besides the owner who may write to it, by its mode or its access list.
  std::vector<uid_t> users{};
  std::vector<gid_t> groups{};
  bool is_open_to_all = false;

  bool is_folder() const { return S_ISDIR(mode); }
  // Only its owner, and a name's, can replace what a name in it stands for.
  bool is_sticky() const { return is_folder() && (mode & S_ISVTX) != 0; }
};

// It looks at each name once, since many ways start alike and the disk may be a network's.
class Ways {
 public:
  // All that the kernel passes, in order, with the file itself last. Empty if there is no such
  // file.
  std::vector<const Station*> to(const std::filesystem::path& path);

  // Null if it does not exist.
  const Station* at(const std::filesystem::path& path);

 private:
  std::map<std::string, std::optional<Station>> stations_;
};

}  // namespace cudnn_shim
