// shimcheck's subcommands, one file each. They return the exit status.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "capability/process.h"
#include "support/settings.h"

namespace cudnn_shim::shimcheck {

enum ExitStatus : int { kWorks = 0, kWillNotWork = 1, kWrongUsage = 2 };

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr int kDefaultGeneration = 7;

struct Invocation {
  Environment environment;  // with the flags laid over it
  Settings settings;
  bool json = false;
};

struct ExplainOptions {
  int generation = kDefaultGeneration;
  std::vector<std::string> gpus;
  std::string driver;
};

struct RunOptions {
  std::vector<int> generations;
  std::vector<std::string> command;
};

int overview(const Invocation& invocation);
int explain(const Invocation& invocation, const ExplainOptions& options);
int run(const Invocation& invocation, const RunOptions& options);

// The folder with this generation's drop-in libraries, found from shimcheck's own place.
Path shim_folder(int generation);

}  // namespace cudnn_shim::shimcheck
