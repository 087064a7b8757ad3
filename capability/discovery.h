// Finds every cuDNN within reach of a process.
#pragma once

#include <vector>

#include "capability/candidate.h"
#include "capability/places.h"

namespace cudnn_shim {

struct Discovery {
  std::vector<Place> places;
  std::vector<Candidate> candidates;
};

Discovery discover(const Settings& settings, const Process& process);

}  // namespace cudnn_shim
