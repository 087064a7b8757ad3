// Runs an installer so that it never outlives us, and so that we can clean up after it.
#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/environment.h"

namespace cudnn_shim::shimcheck {

// While it exists, a signal that would end the process is only noted. The destructor delivers it.
class PostponedEnd {
 public:
  PostponedEnd();
  PostponedEnd(const PostponedEnd&) = delete;
  PostponedEnd& operator=(const PostponedEnd&) = delete;
  ~PostponedEnd();

  static bool is_due();

 private:
  std::map<int, struct sigaction> former_;
};

// Returns its exit status. Its output goes to standard error, and `meanwhile` is called several
// times a second. When a postponed end is due, it is stopped with all that it has started.
int supervise(const std::vector<std::string>& command, const Environment& environment,
              const std::function<void()>& meanwhile);

// Both of its outputs; nothing if it fails.
std::optional<std::string> output_of_program(const std::vector<std::string>& command,
                                             const Environment& environment);

}  // namespace cudnn_shim::shimcheck
