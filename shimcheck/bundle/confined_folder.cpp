#include "shimcheck/bundle/confined_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <iostream>
#include <optional>
#include <system_error>

#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

}  // namespace

ConfinedFolder::ConfinedFolder(const Path& root)
    : root_(root), descriptor_(open(root.c_str(), kFolderFlags)) {
  if (descriptor_.get() < 0) fail("open", {});
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  std::cerr << "shimcheck: waiting for another program that has locked " << root.string() << '\n';
  flock(descriptor_.get(), LOCK_EX);
}

void ConfinedFolder::fail(const char* doing, const Path& path) const {
  throw std::system_error(errno, std::generic_category(),
                          concat("cannot ", doing, " ", root_ / path));
}

FileDescriptor ConfinedFolder::parent_of(const Path& path, bool must_exist) const {
  errno = EINVAL;
  for (const Path& step : path) {
    if (path.is_absolute() || step == ".." || step == "." || step.empty())
      fail("follow the path", path);
  }
  std::optional<FileDescriptor> folder(std::in_place, openat(descriptor_.get(), ".", kFolderFlags));
  for (const Path& step : path.parent_path()) {
    FileDescriptor next(openat(folder->get(), step.c_str(), kFolderFlags));
    // A component may have been deleted, or a file put in its place.
    const bool is_gone = errno == ENOENT || (errno == ENOTDIR && step != kBundleFolder);
    if (next.get() < 0 && is_gone && !must_exist) return next;
    if (next.get() < 0) fail("reach, without following a link,", path);
    folder.emplace(std::move(next));
  }
  return std::move(*folder);
}

bool ConfinedFolder::has(const Path& path) const {
  const FileDescriptor parent = parent_of(path, false);
  struct stat status {};
  if (parent.get() < 0) return false;
  if (fstatat(parent.get(), path.filename().c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
    return true;
  if (errno != ENOENT) fail("look at", path);
  return false;
}

void ConfinedFolder::make_folder(const Path& path, const Access& access) const {
  const FileDescriptor parent = parent_of(path);
  if (mkdirat(parent.get(), path.filename().c_str(), 0700) != 0 && errno != EEXIST)
    fail("make", path);
  const FileDescriptor folder(openat(parent.get(), path.filename().c_str(), kFolderFlags));
  Access{access.mode | S_IRWXU, access.owner, access.group, access.attributes}.give_to(
      folder.get());
}

std::string ConfinedFolder::create(const Path& path, const Content& content,
                                   const Access& access) const {
  const FileDescriptor file(openat(parent_of(path).get(), path.filename().c_str(),
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) fail("create", path);
  content.for_each_piece([&](std::string_view piece) {
    while (!piece.empty()) {
      const ssize_t written = write(file.get(), piece.data(), piece.size());
      if (written < 0) fail("write", path);
      piece.remove_prefix(static_cast<std::size_t>(written));
    }
  });
  std::string lacking = access.give_to(file.get());
  if (fsync(file.get()) != 0) fail("write", path);
  return lacking;
}

void ConfinedFolder::add_access(const Path& path, const Access& access) const {
  const FileDescriptor file(openat(parent_of(path).get(), path.filename().c_str(),
                                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (file.get() >= 0) access.add_to(file.get());
}

void ConfinedFolder::rename(const Path& from, const Path& to) const {
  const FileDescriptor source = parent_of(from);
  const FileDescriptor target = parent_of(to);
  if (renameat(source.get(), from.filename().c_str(), target.get(), to.filename().c_str()) != 0)
    fail("move a file to", to);
  fsync(target.get());
}

void ConfinedFolder::remove(const Path& path) const {
  if (has(path) && unlinkat(parent_of(path).get(), path.filename().c_str(), 0) != 0)
    fail("remove", path);
}

void ConfinedFolder::remove_folder_if_empty(const Path& path) const {
  if (has(path) && unlinkat(parent_of(path).get(), path.filename().c_str(), AT_REMOVEDIR) != 0 &&
      errno != ENOTEMPTY && errno != EEXIST)
    fail("remove", path);
}

}  // namespace cudnn_shim::shimcheck
