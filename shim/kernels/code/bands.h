// What a filter gradient multiplies. A *band* is 64 lanes of a side, at the pixels of one chunk.
#pragma once

#include "shim/kernels/code/grid.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {

// The output is zero in the rows at which the next chunk starts.
Place pixel_of_chunk(const Side& side, const Int& chunk, const Int& row);

// Among the bands that were split ahead. Those of the input come first.
Long split_band_at(const Int& chunk, const Int& band);

// An entry and a factor for each of some lanes, in shared memory. A lane's *place* is among these.
class LaneList {
 public:
  explicit LaneList(int places) : places_(places) {}

  // Each thread lists the place of its own number. The block must synchronize afterwards.
  void add(const Side& side, const Int& first_lane, int first_place, int count) const;

  static LaneTable table_from(const Int& place);
  // `values` are those of the lanes from that place on.
  void store(std::span<const Float> values, const Int& place, const Int& pieces,
             const PlanesRow& row) const;
  Int end() const { return factor_at(places_); }

 private:
  Int factor_at(const Int& place) const;

  int places_;
};

}  // namespace cudnn_shim::kernels::ptx
