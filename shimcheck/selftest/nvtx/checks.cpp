#include "shimcheck/selftest/checks.h"

namespace cudnn_shim::nvtx {

// It computes nothing.
std::span<const shimcheck::Check> checks() { return {}; }

}  // namespace cudnn_shim::nvtx
