#include "shimcheck/run/wishes.h"

#include "capability/startup/judge.h"
#include "shim/guard/children.h"
#include "shimcheck/containers/passage.h"

namespace cudnn_shim::shimcheck {
namespace {

void append(Environment& environment, const char* variable, const std::string& entry) {
  const std::string old = environment.get(variable);
  environment.set(variable, old.empty() ? entry : concat(old, ":", entry));
}

// The program may change its directory before the shim reads them.
void make_paths_absolute(Environment& environment) {
  const Settings settings = read_settings(environment);
  for (const SettingInfo& setting : setting_table()) {
    const std::string given = environment.get(setting.variable);
    if (!given.empty() && settings.errors.empty())
      environment.set(setting.variable, settings.standalone_value(setting.variable, given));
  }
}

}  // namespace

Environment environment_for(const Invocation& invocation, const RunOptions& options) {
  Environment environment = invocation.environment;
  make_paths_absolute(environment);
  for (const Generation generation : options.generations)
    append(environment, kNamedGenerationsVariable, generation.folder());
  if (options.executable_stack) append(environment, "GLIBC_TUNABLES", kExecutableStackTunable);
  if (!options.mounted.empty()) note_mounted(options.mounted, environment);
  return environment;
}

}  // namespace cudnn_shim::shimcheck
