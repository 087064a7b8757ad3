// The compute capability that a user means by a number, a card's name or an architecture's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "symbols/version.h"

namespace cudnn_shim {

// From "9.0", "sm_90", "H100", "Hopper" or a whole name as nvidia-smi prints it. Nothing for a name
// that is unknown, or that GPUs of several capabilities share.
std::optional<Version> parse_gpu(std::string_view text);

// What to add to the refusal of such a shared name; empty for any other text.
std::string doubt_about_gpu(std::string_view text);

}  // namespace cudnn_shim
