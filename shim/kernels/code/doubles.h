// Sums in double on a Hopper's Tensor Cores. A product of two floats is exact there, so nothing is
// scaled or split.
#pragma once

#include "shim/kernels/code/tensor_cores.h"

namespace cudnn_shim::kernels::ptx {

// Into neighbouring places of a row. `space` is global or shared.
void store_widened(std::string_view space, const Value& address, std::span<const Float> values);

// A thread's part of its warp's sixteen rows, in the order of Totals.
class DoubleTotals {
 public:
  DoubleTotals();

  int size() const { return static_cast<int>(values_.size()); }
  const Double& operator[](int i) const { return values_[i]; }

  // The stage at that address has a row of `terms` doubles for each row of the tile, and then for
  // each of its columns. Only the first `columns` need to be right.
  void add_stage(const Int& stage, int terms, const Int& warp, const Int& columns) const;

 private:
  std::vector<Double> values_;
};

}  // namespace cudnn_shim::kernels::ptx
