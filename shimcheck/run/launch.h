// The variables that lead one program to the shims.
#pragma once

#include "capability/startup/plan.h"
#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {

using SettingsReader = Settings (*)(const Environment& environment, const Program& program);

// A plan, as the variables that apply it.
struct Launching {
  Plan plan;
  Environment environment;
};

// `root` is our libraries' folder as the loader is to be told it. `command` starts with the
// program's file. Throws UsageError.
Launching launching_of(const std::vector<std::string>& command, Environment environment,
                       const Path& root, SettingsReader read);

}  // namespace cudnn_shim::shimcheck
