// How well a file's kernels will lift, from a sample that takes a second or two.
#pragma once

#include "shimcheck/scan/binary.h"

namespace cudnn_shim::shimcheck {

struct LiftOutlook {
  Version source{};
  // Without a decoder, a kernel counts as lifted unless its description rules that out.
  std::size_t tried = 0;
  std::size_t lifted = 0;
  std::string reason{};  // of a refusal
};

// Of its own kernels that have no code for this GPU. None is tried if none has a source.
LiftOutlook outlook_for(const Binary& binary, Version capability, const Path& decoder);

}  // namespace cudnn_shim::shimcheck
