#include "shimcheck/run/links.h"

#include <sys/stat.h>
#include <unistd.h>

#include "shimcheck/commands.h"
#include "support/record_store.h"
#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim::shimcheck {
namespace {

bool is_plain_name(const Path& path) {
  return path.is_absolute() && path.string().find_first_of(" \t\n:;$,\"'\\") == std::string::npos;
}

// Whoever could change the folder could choose the code that runs.
bool make_own_folder(const Path& folder) {
  make_folders(folder);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         Trust({}).objection(folder).empty();
}

}  // namespace

Path make_link(const Path& target, const Path& name, const Environment& environment) {
  for (const Path& home :
       {cache_folder(environment) / "links", Path(concat("/tmp/cudnn-shim-", geteuid()))}) {
    Path link = home / name;
    if (!is_plain_name(home) || !make_own_folder(home) || !make_own_folder(link.parent_path()))
      continue;
    std::error_code error;
    std::filesystem::create_symlink(target, link, error);
    if (same_file(link, target)) return link;
  }
  throw UsageError(concat("the loader cannot take the name ", target,
                          ", and no link to it could be made; set XDG_CACHE_HOME to a folder of "
                          "yours without a space or a colon in its name"));
}

Path spelled_for_loader(const Path& folder, const Environment& environment) {
  return is_plain_name(folder) ? folder
                               : make_link(folder, concat(fnv_hash(folder.native())), environment);
}

}  // namespace cudnn_shim::shimcheck
