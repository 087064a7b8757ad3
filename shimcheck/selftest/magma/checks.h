// MAGMA is no library of the catalogue, so its checks are not among `checks_of`.
#pragma once

#include "shimcheck/selftest/checks.h"

namespace cudnn_shim::magma {

std::span<const shimcheck::Check> checks();

}  // namespace cudnn_shim::magma
