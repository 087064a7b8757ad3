// What the shim remembers of a plan. The plan itself is the backend's.
#pragma once

#include <memory>

#include "shim/cufft/spectrum_copy.h"

namespace cudnn_shim::cufft {

struct PlanNotes {
  Stream stream = nullptr;
  bool is_real = false;
  bool is_padded = true;
  // The input, if the transform is from complex to real.
  std::optional<Spectrum> spectrum;
  // From its first run out of place on.
  std::shared_ptr<const ScratchPool::Share> share;
};

PlanNotes notes_of(Plan plan);
void keep_notes(Plan plan, PlanNotes notes);

}  // namespace cudnn_shim::cufft
