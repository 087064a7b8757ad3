// shimcheck's subcommands, one file each. They return the exit status.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "capability/gpu/machine.h"
#include "capability/search/process.h"
#include "support/settings.h"

namespace cudnn_shim::shimcheck {

enum ExitStatus : int {
  kWorks = 0,
  kWillNotWork = 1,
  kWrongUsage = 2,
  // As a shell has them.
  kNotStartable = 126,
  kNoSuchProgram = 127,
};

struct UsageError : std::runtime_error {
  explicit UsageError(const std::string& message, ExitStatus exit_status = kWrongUsage)
      : std::runtime_error(message), status(exit_status) {}
  ExitStatus status;
};

// What a command assumes of a program that nobody has described.
inline Generation default_generation() { return {&default_library(), 7}; }

struct Invocation {
  Environment environment;         // with the flags laid over it
  Environment::Variables flags{};  // the settings that were given as flags
  Settings settings{};
  bool json = false;
  std::string self{};  // how shimcheck was called, as a word for the shell
};

// What --gpu and --driver put in the place of this machine's own.
struct Imagined {
  std::vector<std::string> gpus;
  std::string driver;
};

Settings settings_with_errors(const Environment& environment, const Program& program);
// These throw UsageError. The first also prints the settings' warnings.
Settings checked_settings(const Environment& environment, const Program& program = {});
Machine machine_for(const Imagined& imagined);
Generation parse_generation(const Library& library, const std::string& text);

struct ExplainOptions {
  Generation generation = default_generation();
  Imagined imagined;
};

struct RunOptions {
  std::vector<Generation> generations;
  bool executable_stack = false;
  bool dry_run = false;
  std::string mounted;  // where our files are, inside a container
  std::vector<std::string> command;
};

struct EnvOptions {
  std::vector<Generation> generations;
  std::string format = "sh";
};

struct ScanOptions {
  std::string path;
  Imagined imagined;
};

struct SelftestOptions {
  std::vector<Generation> generations;  // none for all
  std::string library;
  int seconds = 120;
};

struct GpusOptions {
  Imagined imagined;
  int multiprocessors = 0;
  int clock_mhz = 0;
};

struct BundleOptions {
  std::string folder;
  bool dry_run = false;
  bool undo = false;
  bool with_backends = false;
  bool keep_path = false;
  std::vector<std::string> programs;
  std::vector<Generation> generations;
  Imagined imagined;
};

struct WarmOptions {
  std::string path;
  int jobs = 0;
  bool own_only = false;
};

struct LiftOptions {
  std::string path;
  Imagined imagined;
  std::size_t sample = 0;  // 0 for all
  std::uint64_t seed = 1;
  std::string kernel;
  std::string last_pass;
  std::string folder;  // for the PTX of each kernel
  int jobs = 0;
};

struct FetchOptions {
  std::string path;  // of a program; without one, `generation` says what to fetch
  Generation generation = default_generation();
  Imagined imagined;
  std::string installer;
  bool decoder = false;
  bool assembler = false;
  bool nccl = false;
  bool dry_run = false;
  bool yes = false;
};

int scan(const Invocation& invocation, const ScanOptions& options);
int selftest(const Invocation& invocation, const SelftestOptions& options);
int gpus(const Invocation& invocation, const GpusOptions& options);
int bundle(const Invocation& invocation, const BundleOptions& options);
int warm(const Invocation& invocation, const WarmOptions& options);
int lift_kernels(const Invocation& invocation, const LiftOptions& options);
int fetch(const Invocation& invocation, const FetchOptions& options);
int overview(const Invocation& invocation, const Imagined& imagined);
int explain(const Invocation& invocation, const ExplainOptions& options);
int run(const Invocation& invocation, const RunOptions& options);
int print_variables(const Invocation& invocation, const EnvOptions& options);
// For the JIT.
int lift_for_host(const std::vector<std::string>& words);
// For the hook in a compiler: its file, and then its command line.
int compile(const std::vector<std::string>& words);
// For the hook on exec, which gives our own path as `self`.
int plan_child(const Path& self, const std::vector<std::string>& command);

}  // namespace cudnn_shim::shimcheck
