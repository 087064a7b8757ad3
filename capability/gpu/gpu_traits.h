// What each kind of GPU can do, from NVIDIA's programming guide and architecture papers.
#pragma once

#include <optional>

#include "symbols/version.h"

namespace cudnn_shim {

struct GpuTraits {
  Version capability;
  const char* architecture;
  // Multiply-adds for each clock and multiprocessor. Nothing where no figure could be confirmed.
  std::optional<int> fp16;
  std::optional<int> fp32;
  std::optional<int> fp64;
  std::optional<int> tensor_fp16;
  const char* tensor_types;  // separated by spaces
};

// Null for a capability that this release does not know.
const GpuTraits* traits_of(Version capability);

// The newest architecture that a toolkit's compilers know; nothing if it is too new to say.
std::optional<Version> newest_target_of(Version toolkit);
Version oldest_target_of(Version toolkit);
// The newest of theirs whose PTX runs on that GPU.
Version nearest_target_of(Version toolkit, Version capability);
bool knows_target(Version toolkit, Version target);

}  // namespace cudnn_shim
