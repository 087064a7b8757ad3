// Chooses between two compilations of one source.
//
// Code for a target before 7.0 runs each warp's threads in step, on any GPU. Kernels of that time
// rely on it without saying so. But a source may also hold work that only a newer target compiles.
#pragma once

#include <string_view>

namespace cudnn_shim::ptx {

// As in compute_61.
inline constexpr int kPascal = 61;
inline constexpr int kFirstWithoutStep = 70;

// Each is the PTX for that target. Whether Pascal's is the one that keeps the source's meaning.
bool should_run_in_step(std::string_view for_pascal, std::string_view for_newest);

}  // namespace cudnn_shim::ptx
