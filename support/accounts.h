// Who the users and groups are, as far as local files tell. The name service is never asked: it
// would load its modules into the host, and may wait for a network.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>

namespace cudnn_shim {

// The members of a group that exists for one user, or for the administrators. Nothing for any other
// group, which may have members that the files do not list. `root` holds etc.
std::optional<std::set<uid_t>> members_of_closed_group(gid_t group,
                                                       const std::filesystem::path& root);

// Whether this is the number that a user namespace shows for every user outside it, root included.
bool is_outside_namespace(uid_t user, const std::filesystem::path& root);

}  // namespace cudnn_shim
