#include "support/trust.h"

#include <unistd.h>

#include <algorithm>

#include "support/accounts.h"
#include "support/program.h"
#include "support/text.h"
#include "symbols/own_files.h"

namespace cudnn_shim {
namespace {

namespace fs = std::filesystem;

bool is_on_way(const Station* station, const std::vector<const Station*>& way) {
  return std::find(way.begin(), way.end(), station) != way.end();
}

}  // namespace

// A container has other users than its host, where all that is mounted has been judged.
Trust::Trust(Grounds grounds) : grounds_(std::move(grounds)) {
  if (const char* mounted = secure_getenv(kMountedVariable)) grounds_.named.emplace_back(mounted);
}

// Worked out only when a stranger turns up, since a process may have loaded thousands of files.
const Trust::Insiders& Trust::insiders() const {
  if (insiders_) return *insiders_;
  std::vector<fs::path> code = grounds_.code;
  code.push_back(own_program());
  Insiders found;
  for (const fs::path& file : code) {
    if (!file.is_absolute()) continue;
    for (const Station* station : ways_.to(file)) {
      found.stations.insert(station);
      found.users.insert(station->owner);
      if (station->is_sticky()) continue;
      found.users.insert(station->users.begin(), station->users.end());
      found.groups.insert(station->groups.begin(), station->groups.end());
    }
  }
  return insiders_.emplace(std::move(found));
}

bool Trust::is_insider(uid_t user) const {
  return user == 0 || user == geteuid() || insiders().users.contains(user);
}

bool Trust::is_of_insiders(gid_t group, uid_t owner) const {
  if (!members_.contains(group))
    members_.emplace(group, members_of_closed_group(group, grounds_.root));
  const auto& members = members_.at(group);
  const auto is_known = [&](uid_t member) { return member == owner || is_insider(member); };
  return (members && std::all_of(members->begin(), members->end(), is_known)) ||
         insiders().groups.contains(group);
}

bool Trust::has_trusted_owner(const Station& station) const {
  if (station.owner == 0 || station.owner == geteuid() || insiders().stations.contains(&station))
    return true;
  // In a namespace root looks like any other user, but only root gives names in a closed folder.
  const Station* above = ways_.at(station.path.parent_path());
  const bool is_outsider = is_outside_namespace(station.owner, grounds_.root);
  if (above->is_open_to_all) return !is_outsider && is_insider(station.owner);
  if (is_outsider || is_insider(station.owner)) return true;
  // The members of a group own what they have put into its folder.
  for (; above->path.has_relative_path(); above = ways_.at(above->path.parent_path())) {
    if (std::any_of(above->groups.begin(), above->groups.end(),
                    [this](gid_t group) { return insiders().groups.contains(group); }))
      return true;
  }
  return false;
}

// The folder that holds the code is held to more than one that is passed: a file that is merely
// added there may be loaded as a part or a dependency.
Trust::Breach Trust::breach_at(const Station& station, bool is_only_passed) const {
  if (!has_trusted_owner(station)) return {&station, Stranger::kOwner, station.owner};
  if (is_only_passed && station.is_sticky()) return {};
  if (station.is_open_to_all && !(is_only_passed && insiders().stations.contains(&station)))
    return {&station, Stranger::kEveryone};
  for (const gid_t group : station.groups) {
    if (!is_of_insiders(group, station.owner)) return {&station, Stranger::kGroup, group};
  }
  for (const uid_t user : station.users) {
    if (!is_insider(user)) return {&station, Stranger::kListedUser, user};
  }
  return {};
}

void Trust::add_breaches(const fs::path& path, std::vector<Breach>& breaches) const {
  const std::vector<const Station*> way = ways_.to(path);
  const auto is_named = [&](const Station* station) {
    return std::any_of(grounds_.named.begin(), grounds_.named.end(), [&](const fs::path& folder) {
      const std::vector<const Station*> named = ways_.to(folder);
      return !named.empty() && is_on_way(named.back(), way) &&
             (is_on_way(station, named) || is_at_or_below(station->path, named.back()->path));
    });
  };
  for (const Station* station : way) {
    const Breach breach = breach_at(*station, station != way.back());
    const auto is_same = [station](const Breach& other) { return other.station == station; };
    if (breach.by != Stranger::kNone && !is_named(station) &&
        std::none_of(breaches.begin(), breaches.end(), is_same))
      breaches.push_back(breach);
  }
}

// One step should cure it, so the remedies are for the topmost place.
std::string Trust::describe(const std::vector<Breach>& breaches, const Station& folder) {
  const auto& [station, by, number] = breaches.front();
  const fs::path top = station->is_folder() ? station->path : station->path.parent_path();
  const std::string cause =
      by == Stranger::kOwner      ? concat(station->path, " belongs to user ", number)
      : by == Stranger::kEveryone ? concat("every user can write to ", station->path)
      : by == Stranger::kGroup    ? concat("group ", number, " can write to ", station->path)
                                  : concat("user ", number, " can write to ", station->path);
  const bool can_close = std::all_of(breaches.begin(), breaches.end(), [](const Breach& breach) {
    return breach.by != Stranger::kOwner && !breach.station->is_sticky() &&
           (geteuid() == 0 || geteuid() == breach.station->owner);
  });
  const std::string closing =
      !can_close ? "use a folder of your own"
      : breaches.size() == 1 && station->is_folder()
          ? concat("run chmod ", by == Stranger::kEveryone ? "o" : "g", "-w on it")
          : concat("run chmod -R go-w on ", top);
  // Naming a folder that is open to all would bring in whatever anybody puts below it.
  const bool is_narrow = by == Stranger::kEveryone && is_at_or_below(folder.path, top);
  return concat(cause, "; ", closing, ", or, if you trust them, set CUDNN_SHIM_TRUST to ",
                is_narrow ? folder.path : top);
}

std::string Trust::objection(const fs::path& path) const {
  const std::vector<const Station*> way = ways_.to(path);
  if (way.empty()) return concat(path, " cannot be reached; check the folders above it");
  const fs::path folder = way.back()->is_folder() ? path : path.parent_path();
  const std::vector<const Station*> to_folder = ways_.to(folder);
  std::vector<Breach> breaches;
  add_breaches(folder, breaches);
  add_breaches(path, breaches);
  return breaches.empty() ? "" : describe(breaches, *(to_folder.empty() ? way : to_folder).back());
}

// Under a default access list too, the mode bounds what the list gives.
bool make_folders(const fs::path& folder) {
  fs::path above;
  for (const fs::path& name : folder) mkdir((above /= name).c_str(), 0755);
  std::error_code error;
  return fs::is_directory(folder, error);
}

}  // namespace cudnn_shim
