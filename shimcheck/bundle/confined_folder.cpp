#include "shimcheck/bundle/confined_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <system_error>

#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

}  // namespace

ConfinedFolder::ConfinedFolder(const Path& root)
    : root_(root), descriptor_(open(root.c_str(), kFolderFlags)) {
  if (descriptor_.get() < 0) fail("open", {});
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail("wait for another shimcheck at work on", {});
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
    if (next.get() < 0 && errno == ENOENT && !must_exist) return next;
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

std::optional<std::string> ConfinedFolder::read(const Path& path) const {
  if (!has(path) ||
      !std::filesystem::is_regular_file(std::filesystem::symlink_status(root_ / path)))
    return std::nullopt;
  try {
    const BinaryFile file(root_ / path);
    return file.read_bytes(0, file.size());
  } catch (const BadFile&) {
    return std::nullopt;  // too large or closed to us, so none of ours
  }
}

void ConfinedFolder::make_folder(const Path& path) const {
  if (mkdirat(parent_of(path).get(), path.filename().c_str(), 0755) != 0 && errno != EEXIST)
    fail("make", path);
}

void ConfinedFolder::create(const Path& path, const std::string& bytes, unsigned mode) const {
  const FileDescriptor file(openat(parent_of(path).get(), path.filename().c_str(),
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0) fail("create", path);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = write(file.get(), bytes.data() + done, bytes.size() - done);
    if (written < 0) fail("write", path);
    done += static_cast<std::size_t>(written);
  }
  // Whoever could use the original must be able to use this, whatever our umask.
  fchmod(file.get(), mode);
  if (fsync(file.get()) != 0) fail("write", path);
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
