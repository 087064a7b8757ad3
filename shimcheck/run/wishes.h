#pragma once

#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {

// The user's variables, with all that the flags ask for in them.
Environment environment_for(const Invocation& invocation, const RunOptions& options);

}  // namespace cudnn_shim::shimcheck
