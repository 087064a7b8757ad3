#include "shim/core/process/probe.h"

#include "capability/search/library_search.h"
#include "support/command.h"
#include "support/log.h"
#include "support/unseen_child.h"
#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

// cuInit takes many seconds on a large machine whose GPUs are asleep.
constexpr int kPatientSeconds = 120;

bool driver_is_initialized(const Process& process) {
  if (process.loaded_as("libcuda.so").empty()) return false;
  void* library = dlopen(kDriverSoname, RTLD_LAZY | RTLD_NOLOAD);
  int count = 0;
  return library != nullptr && Driver(library).cuDeviceGetCount(&count) == driver_result::kSuccess;
}

Path dynamic_loader(const Process& process) {
  for (const Path& object : process.loaded) {
    if (object.filename().string().starts_with("ld-")) return object;
  }
  return {};
}

UnseenOutcome ask_helper(const Process& process) {
  Environment environment = process.environment;
  environment.unset("LD_PRELOAD");
  const std::vector<Path> folders = absolute_entries(environment.get("LD_LIBRARY_PATH"));
  environment.set("LD_LIBRARY_PATH", join({folders.begin(), folders.end()}, ":"));
  const Path driver = process.loaded_as("libcuda.so");
  environment.set(kProbeDriverVariable, driver.empty() ? kDriverSoname : driver.string());
  const Command command(
      {dynamic_loader(process), file_containing(reinterpret_cast<const void*>(&dynamic_loader))},
      environment);
  return run_unseen(command.argv(), command.envp(), kPatientSeconds);
}

}  // namespace

Machine probe_machine_gently(const Process& process) {
  if (driver_is_initialized(process)) return probe_machine();
  const UnseenOutcome outcome = ask_helper(process);
  const FileDescriptor answer(outcome.answer);
  if (outcome.is_stuck) return {{}, {}, "the driver does not answer. Check that nvidia-smi works"};
  if (DriverReport report{}; read(answer.get(), &report, sizeof(report)) == sizeof(report))
    return describe_machine(report);
  // A broken fork is a clear error in the host; a backend chosen blindly might not be.
  log::say(log::Level::kInfo, "cannot start a helper process; initializing the driver in this one");
  return probe_machine();
}

}  // namespace cudnn_shim
