// Completes a plan whose convolution is laid on the grid, for tiles of one width.
#pragma once

#include <algorithm>
#include <cmath>

#include "shim/kernels/plan.h"

namespace cudnn_shim::kernels {

// Each says whether the plan's variant can serve. `limit` is that of the workspace.
bool tile_gather(Plan& plan, int width);
bool tile_filter_gradient(Plan& plan, int width, std::size_t limit);

// TensorFlow and MXNet name no limit, but pass over an algorithm that needs a gigabyte or four.
inline constexpr std::int64_t kMostBytesSplitAhead = 768 << 20;

// A Hopper's L1 cache is what shared memory leaves, and each load in flight needs a line of it.
inline int roomy_shared_bytes(const Variant& variant) {
  const int most = most_shared_bytes(variant.is_hopper);
  return variant.is_split_ahead ? most : std::min(most, 195 << 10);
}

inline void lay_out(Plan& plan, const std::vector<std::int64_t>& sizes) {
  for (const std::int64_t size : sizes) {
    plan.offsets.push_back(plan.workspace_bytes);
    plan.workspace_bytes += (size + 255) / 256 * 256;
  }
}

// A value that has lost bits is off by 2^-36 at most, and its partner is below 2^15.
inline float doubt_for(double terms) { return static_cast<float>(8 * std::sqrt(terms)); }

}  // namespace cudnn_shim::kernels
