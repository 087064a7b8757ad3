// shimcheck's subcommands, one file each. They return the exit status.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "capability/machine.h"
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

// What --gpu and --driver put in the place of this machine's own.
struct Imagined {
  std::vector<std::string> gpus;
  std::string driver;
};

// These throw UsageError. The first also prints the settings' warnings.
Settings checked_settings(const Environment& environment, const Program& program = {});
Machine machine_for(const Imagined& imagined);
int parse_cublas_generation(const std::string& text);

struct ExplainOptions {
  int generation = kDefaultGeneration;
  Imagined imagined;
};

struct RunOptions {
  std::vector<int> generations;
  std::vector<std::string> command;
};

int overview(const Invocation& invocation);
int explain(const Invocation& invocation, const ExplainOptions& options);
int run(const Invocation& invocation, const RunOptions& options);

}  // namespace cudnn_shim::shimcheck
