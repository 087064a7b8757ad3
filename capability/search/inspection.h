// Turns the files of an installation into a candidate, without loading any of them.
#pragma once

#include "capability/search/candidate.h"
#include "capability/search/dependencies.h"
#include "capability/search/installation.h"

namespace cudnn_shim {

// Whatever is wrong with the files ends up in the candidate's `defect`.
Candidate inspect(const Installation& installation, DependencyCheck& dependencies);

// The same for one file of that generation, whatever it is called and whatever lies beside it.
Candidate inspect_alone(const Path& file, Generation generation, DependencyCheck& dependencies);

}  // namespace cudnn_shim
