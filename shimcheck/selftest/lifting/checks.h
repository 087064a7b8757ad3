// A small part of the lifter's gate, for a GPU that it has never run on.
#pragma once

#include "shimcheck/selftest/checks.h"

namespace cudnn_shim::lift {

// One for each source architecture, whose number is its `first_generation`.
std::span<const shimcheck::Check> checks();

}  // namespace cudnn_shim::lift
