// `run`'s offer to download what its program lacks.
#pragma once

#include "shimcheck/commands.h"
#include "shimcheck/scan/survey.h"

namespace cudnn_shim::shimcheck {

// Only on a terminal, and once for a program as long as its packages stay the same. It never keeps
// the program from starting.
void offer_to_fetch(const Invocation& invocation, const Path& program);

// `shimcheck fetch` for a program that has been read already.
int fetch_for(const Survey& survey, const Invocation& invocation, const FetchOptions& options);

}  // namespace cudnn_shim::shimcheck
