// One compiled form of a product. Everything else about a convolution is an argument.
#pragma once

#include <string>
#include <vector>

#include "shim/kernels/arguments.h"

namespace cudnn_shim::kernels {

struct Variant {
  enum class Kind { kWeights, kGather, kFilterHelpers, kFilterGradient, kBands, kComparison };

  // The most lanes of a block, which the smaller shared memory of other GPUs bounds.
  int depth() const { return is_hopper ? 64 : 32; }
  // What one of its kernels is called in a module, which may hold other variants too.
  std::string name_of(const std::string& kernel) const;
  bool operator==(const Variant&) const = default;

  Kind kind;
  int width = 0;  // the columns of a tile
  // Bulk copies and wgmma. Without them, all is as capability 8.0 has it.
  bool is_hopper = false;
  // So many neighbouring taps of a filter gradient share what is read.
  int taps = 1;
  // A product copies what another kernel has split, instead of splitting it again for each tile.
  bool is_split_ahead = false;
  // Such a product has the most width, and is told how much of that to use.
  bool is_in_double = false;
};

inline Variant variant_in_double(Variant::Kind kind) {
  return {kind, kMostWidth, true, 1, false, true};
}

// The least of all GPUs from 8.0 on is 99 KiB.
inline int most_shared_bytes(bool is_hopper) { return (is_hopper ? 227 : 99) << 10; }

std::string ptx_of(const std::vector<Variant>& variants);

}  // namespace cudnn_shim::kernels
