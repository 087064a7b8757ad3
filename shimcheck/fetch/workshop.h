// The hidden folder in which one fetch works, and by which the others know of it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "capability/elf/binary_file.h"
#include "support/file_descriptor.h"

namespace cudnn_shim::shimcheck {

// The tasks of a job array run on many machines, and a cluster's disk may refuse locks or keep them
// to one machine. So fetches take turns by their folders' names. A lock only tells at once that a
// fetch on this machine has died; any other counts as alive while it keeps touching its folder.
class Workshop {
 public:
  // Waits until no other fetch works on `subject`, and says so. Null once `is_needless` holds.
  static std::unique_ptr<Workshop> take_turn(const Path& home, const std::string& subject,
                                             const std::function<bool()>& is_needless);

  // Removes the folders of fetches that have died.
  static void sweep(const Path& home);

  // Throws std::filesystem::filesystem_error.
  explicit Workshop(Path folder);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  // Removes the folder.
  ~Workshop();

  const Path& folder() const { return folder_; }
  void show_life();
  // False if this fetch has been silent for so long that another has taken it for dead.
  bool is_intact() const;

 private:
  Path folder_;
  FileDescriptor lock_;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

}  // namespace cudnn_shim::shimcheck
