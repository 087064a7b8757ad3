// Whether a file may supply code: only if no stranger can change it, or the way to it.
#pragma once

#include <set>

#include "support/ways.h"

namespace cudnn_shim {

// Root and the user are no strangers, and neither is anybody who can already change the code that
// is running. An object remembers what it has seen, so it serves one search, in one thread.
class Trust {
 public:
  struct Grounds {
    // What runs whatever is decided here. This process's own executable always counts.
    std::vector<std::filesystem::path> code{};
    // The folders of the setting `trust`.
    std::vector<std::string> named{};
    std::filesystem::path root = "/";  // where etc and proc are; tests move it
  };

  explicit Trust(Grounds grounds);

  // Who could change that file or folder, and the remedy. Empty if nobody could.
  std::string objection(const std::filesystem::path& path) const;

 private:
  // All who can change the running code, and the folders and links that lead to it.
  struct Insiders {
    std::set<uid_t> users;
    std::set<gid_t> groups;
    std::set<const Station*> stations;
  };

  enum class Stranger { kNone, kOwner, kEveryone, kGroup, kListedUser };

  struct Breach {
    const Station* station = nullptr;
    Stranger by = Stranger::kNone;
    unsigned number = 0;  // of the user or the group
  };

  const Insiders& insiders() const;
  bool is_insider(uid_t user) const;
  bool is_of_insiders(gid_t group, uid_t owner) const;
  bool has_trusted_owner(const Station& station) const;
  Breach breach_at(const Station& station, bool is_only_passed) const;
  void add_breaches(const std::filesystem::path& path, std::vector<Breach>& breaches) const;
  static std::string describe(const std::vector<Breach>& breaches, const Station& folder);

  Grounds grounds_;
  mutable Ways ways_;
  mutable std::optional<Insiders> insiders_;
  mutable std::map<gid_t, std::optional<std::set<uid_t>>> members_;
};

// Makes the folder and those above it, closed to strangers whatever the umask. Returns whether the
// folder then exists.
bool make_folders(const std::filesystem::path& folder);

}  // namespace cudnn_shim
