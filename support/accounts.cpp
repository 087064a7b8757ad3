#include "support/accounts.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "support/file_descriptor.h"
#include "support/text.h"

namespace cudnn_shim {
namespace {

using Fields = std::vector<std::string>;

// The columns of /etc/passwd and /etc/group.
constexpr std::size_t kAccountName = 0;
constexpr std::size_t kAccountNumber = 2;
constexpr std::size_t kPrimaryGroup = 3;
constexpr std::size_t kListedMembers = 3;

std::vector<std::string> lines_of_system_file(const std::filesystem::path& path) {
  const PostponedCancellation postponed;

  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text;
  char block[1024];
  for (ssize_t got = 0; (got = read(file.get(), block, sizeof(block))) > 0;)
    text.append(block, static_cast<std::size_t>(got));
  return split(text, "\n");
}

// An empty field reads as ".".
std::vector<Fields> accounts_in(const std::filesystem::path& path) {
  std::vector<Fields> accounts;
  for (const std::string& line : lines_of_system_file(path)) {
    if (Fields fields = entries_of_path(line, ":"); fields.size() > kPrimaryGroup)
      accounts.push_back(std::move(fields));
  }
  return accounts;
}

std::uint64_t account_number(const std::string& text) {
  return std::strtoull(text.c_str(), nullptr, 10);
}

// Debian and Ubuntu give /usr/local to "staff", which is empty until an administrator fills it.
bool is_for_administrators(const Fields& group) {
  return group[kAccountNumber] == "0" ||
         (group[kAccountNumber] == "50" && group[kAccountName] == "staff");
}

}  // namespace

std::optional<std::set<uid_t>> members_of_closed_group(gid_t group,
                                                       const std::filesystem::path& root) {
  const std::string number = concat(group);
  const std::vector<Fields> groups = accounts_in(root / "etc/group");
  const auto entry = std::find_if(groups.begin(), groups.end(), [&number](const Fields& each) {
    return each[kAccountNumber] == number;
  });
  // A directory service gives a private group its user's own number.
  if (entry == groups.end())
    return group == geteuid() && group == getegid() ? std::optional(std::set{geteuid()})
                                                    : std::nullopt;

  std::vector<std::string> listed = split((*entry)[kListedMembers], ",");
  std::erase(listed, ".");
  bool is_closed = is_for_administrators(*entry);
  std::set<uid_t> members;
  for (const Fields& user : accounts_in(root / "etc/passwd")) {
    // Red Hat's accounts for halting the machine have root's group, and no login.
    const bool is_primary = user[kPrimaryGroup] == number &&
                            (group != 0 || account_number(user[kAccountNumber]) >= 100);
    is_closed = is_closed || (is_primary && user[kAccountName] == (*entry)[kAccountName]);
    if (std::erase(listed, user[kAccountName]) > 0 || is_primary)
      members.insert(static_cast<uid_t>(account_number(user[kAccountNumber])));
  }
  return is_closed && listed.empty() ? std::optional(members) : std::nullopt;
}

bool is_outside_namespace(uid_t user, const std::filesystem::path& root) {
  const std::vector<std::string> ranges = lines_of_system_file(root / "proc/self/uid_map");
  return !ranges.empty() && std::none_of(ranges.begin(), ranges.end(), [user](const auto& line) {
    const Fields range = split(line, " ");  // its start inside, its start outside, its length
    return range.size() != 3 || user - account_number(range[0]) < account_number(range[2]);
  });
}

}  // namespace cudnn_shim
