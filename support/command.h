// A program to start, in the form that exec and posix_spawn take.
#pragma once

#include <string>
#include <vector>

#include "support/environment.h"

namespace cudnn_shim {

class Command {
 public:
  Command(std::vector<std::string> arguments, const Environment& environment);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  char* const* argv() const { return argv_.data(); }
  char* const* envp() const { return envp_.data(); }

 private:
  std::vector<std::string> arguments_;
  std::vector<std::string> variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

}  // namespace cudnn_shim
