// Work in a child process, so that a crash or a hang in it is only a result.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>

#include "capability/gpu/machine.h"
#include "support/file_descriptor.h"

namespace cudnn_shim::shimcheck {

class Child {
 public:
  using Report = std::function<void(const std::string& line)>;

  // The body's standard output goes to standard error, and it dies with its parent.
  explicit Child(const std::function<void(const Report&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // The next line that it reports; nothing if it has ended or the time is up.
  std::optional<std::string> next_line(std::chrono::milliseconds patience);
  bool has_ended() const { return ended_; }
  // How it ended, such as "Aborted"; empty if it did so normally. It is killed if still running.
  std::string finish();

 private:
  pid_t pid_ = -1;
  std::optional<FileDescriptor> lines_;
  std::string unread_;
  bool ended_ = false;
};

// Lets us wait for children, though the program that we become is to inherit that they are ignored.
class WaitableChildren {
 public:
  WaitableChildren() = default;
  WaitableChildren(const WaitableChildren&) = delete;
  WaitableChildren& operator=(const WaitableChildren&) = delete;
  ~WaitableChildren() { std::signal(SIGCHLD, inherited_); }

 private:
  sighandler_t inherited_ = std::signal(SIGCHLD, SIG_DFL);
};

// Leaves the driver unstarted here, so that later children can use the GPU.
Machine probe_machine_in_child();

}  // namespace cudnn_shim::shimcheck
