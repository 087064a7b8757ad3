#include "support/ways.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

#include "support/text.h"

namespace cudnn_shim {
namespace {

constexpr int kMostLinksOnAWay = 40;

// The kernel's form of an access list: a version number, and then these.
struct AccessEntry {
  enum Tag : std::uint16_t { kUser = 2, kOwningGroup = 4, kGroup = 8 };
  Tag tag;
  std::uint16_t permissions;
  std::uint32_t number;
};

// With an access list, the group's bits are the most that any of its entries gives.
void add_writers(gid_t owning_group, Station& station) {
  constexpr const char* kAttribute = "system.posix_acl_access";
  const ssize_t size = lgetxattr(station.path.c_str(), kAttribute, nullptr, 0);
  std::string list(size > 0 ? static_cast<std::size_t>(size) : 0, '\0');
  if (size <= 0 || lgetxattr(station.path.c_str(), kAttribute, list.data(), list.size()) != size)
    return station.groups.push_back(owning_group);
  AccessEntry entry{};
  for (std::size_t at = sizeof(std::uint32_t); at + sizeof(entry) <= list.size();
       at += sizeof(entry)) {
    std::memcpy(&entry, list.data() + at, sizeof(entry));
    if ((entry.permissions & W_OK) == 0) continue;
    if (entry.tag == AccessEntry::kUser) station.users.push_back(entry.number);
    if (entry.tag == AccessEntry::kGroup) station.groups.push_back(entry.number);
    if (entry.tag == AccessEntry::kOwningGroup) station.groups.push_back(owning_group);
  }
}

}  // namespace

const Station* Ways::at(const std::filesystem::path& path) {
  const auto [entry, is_new] = stations_.try_emplace(path.native());
  std::optional<Station>& station = entry->second;
  if (struct stat status{}; is_new && lstat(path.c_str(), &status) == 0) {
    station = Station{path, status.st_mode, status.st_uid};
    // A link's own bits mean nothing.
    const mode_t bits = S_ISLNK(status.st_mode) ? 0 : status.st_mode;
    station->is_open_to_all = (bits & S_IWOTH) != 0;
    if ((bits & S_IWGRP) != 0) add_writers(status.st_gid, *station);
  }
  return station ? &*station : nullptr;
}

std::vector<const Station*> Ways::to(const std::filesystem::path& path) {
  std::vector<std::string> ahead;  // the next name is the last
  const auto put_ahead = [&ahead](const std::string& more) {
    const std::vector<std::string> names = split(more, "/");
    ahead.insert(ahead.end(), names.rbegin(), names.rend());
    if (more.starts_with('/')) ahead.emplace_back("/");
  };
  std::error_code error;
  put_ahead(std::filesystem::absolute(path, error));
  std::vector<const Station*> way;
  std::filesystem::path reached;
  for (int links = 0; !ahead.empty();) {
    const std::string name = std::move(ahead.back());
    ahead.pop_back();
    const Station* next = at(name == "."    ? reached
                             : name == ".." ? reached.parent_path()
                                            : reached / name);
    if (next == nullptr) return {};
    way.push_back(next);
    if (S_ISLNK(next->mode)) {
      put_ahead(std::filesystem::read_symlink(next->path, error));
      if (error || ++links > kMostLinksOnAWay) return {};
    } else {
      reached = next->path;
    }
  }
  return way;
}

}  // namespace cudnn_shim
