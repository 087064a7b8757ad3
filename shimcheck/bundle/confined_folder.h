// Changes files below one folder and nowhere else: no step follows a link.
#pragma once

#include "shimcheck/bundle/access.h"
#include "shimcheck/bundle/content.h"

namespace cudnn_shim::shimcheck {

// Paths are relative. Everything here throws std::system_error, whose text names the file.
class ConfinedFolder {
 public:
  // Waits for a lock on the folder, and holds it for as long as it lives.
  explicit ConfinedFolder(const Path& root);

  const Path& root() const { return root_; }

  // Whether there is anything of that name, be it a link that leads nowhere.
  bool has(const Path& path) const;

  void make_folder(const Path& path, const Access& access) const;
  // A new file, on disk when this returns. Gives what it lacks of `access`, as Access::give_to.
  std::string create(const Path& path, const Content& content, const Access& access) const;
  // As far as we are allowed to.
  void add_access(const Path& path, const Access& access) const;
  // Replaces what is at `to` in one step, and is on disk when this returns.
  void rename(const Path& from, const Path& to) const;
  // These two do nothing if it is absent.
  void remove(const Path& path) const;
  void remove_folder_if_empty(const Path& path) const;

 private:
  // Negative if a folder on the way is absent and `must_exist` is false.
  FileDescriptor parent_of(const Path& path, bool must_exist = true) const;
  [[noreturn]] void fail(const char* doing, const Path& path) const;

  Path root_;
  FileDescriptor descriptor_;
};

}  // namespace cudnn_shim::shimcheck
