// Scales floats into the range of halves, and splits each into a high part and a low one.
#pragma once

#include "shim/kernels/code/ptx.h"

namespace cudnn_shim::kernels::ptx {

// The low part is stored this much larger, so that it stays a normal number as long as the high
// one.
inline constexpr float kLowFactor = 2048;

// Magnitudes compare as their bits do, and NaN is then the largest.
struct Range {
  static Range of(std::span<const Float> values);
  Range joined(const Range& other) const;
  // Over the lanes of a warp that are `distance` apart.
  Range across_warp(int distance) const;

  // As a Survey, in which zeros stand for no values. `space` is global or shared.
  static Range load(std::string_view space, const Value& address);
  void add_to(std::string_view space, const Value& address) const;

  // A power of two that brings the peak to between 2^14 and 2^15.
  Float factor() const;
  // Its inverse. It is negative if some value may lose bits.
  Float undoing() const;

  Int peak = 0;
  Int below_least = -1;  // zero wraps around, and so does not count
};

struct RunningRange {
  void add(const Range& range) const;
  Range get() const { return {peak, below_least}; }

  Variable<Int> peak{0};
  Variable<Int> below_least{-1};
};

// Each is a list of four registers, with a group's halves.
struct Parts {
  Value high;
  Value low;
};
Parts split_group(std::span<const Float> values, std::span<const Float> factors);

// One row of each plane, in shared memory or in global.
struct PlanesRow {
  void store(int plane, const Value& group) const;

  Value address;
  Int plane_rows;
  bool is_shared = true;
};

// `factors_from` gives those of a group, or one for all of it.
void store_pieces(std::span<const Float> values,
                  const std::function<std::vector<Float>(int first)>& factors_from,
                  const Int& pieces, const PlanesRow& row);

}  // namespace cudnn_shim::kernels::ptx
