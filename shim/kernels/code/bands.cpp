#include "shim/kernels/code/bands.h"

#include "shim/kernels/code/kernels.h"
#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels::ptx {
namespace {

void split_band(const Side& side, const Int& first_lane, const Int& chunk, const Long& to) {
  const LaneList list(kBandLanes);
  list.add(side, first_lane, 0, kBandLanes);
  const Int row = thread_index() % kChunk;
  const Place pixel = pixel_of_chunk(side, chunk, row);
  emit("bar.sync", {Int(0)});
  when(chunk < argument(kArguments.filter.chunks), [&] {
    const std::vector<Float> values = registers<Float>(kBandLanes);
    read(side, pixel, LaneList::table_from(0), first_lane, values);
    list.store(values, 0, kBlockPieces, {advanced(to, row, kGroupBytes), kChunk, false});
  });
}

}  // namespace

Place pixel_of_chunk(const Side& side, const Int& chunk, const Int& row) {
  const Int step = argument(kArguments.filter.chunk_step);
  const Place pixel = pixel_at(side, chunk * step + row);
  return &side == &kOutput ? Place{pixel.offset, select(row < step, pixel.bits, 0)} : pixel;
}

Long split_band_at(const Int& chunk, const Int& band) {
  const FilterGradient& filter = kArguments.filter;
  return advanced(argument(filter.split_bands), chunk * argument(filter.bands.value) + band,
                  kBandBytes);
}

void LaneList::add(const Side& side, const Int& first_lane, int first_place, int count) const {
  const Int own = thread_index() - first_place;
  when(is_below(own, round_up(count, kBandLanes)), [&] {
    const LaneParts lane(side, select(own < count, first_lane + own, argument(side.lanes)));
    table_from(thread_index()).put(lane.place());
    emit("st.shared.f32", {at(factor_at(thread_index())),
                           Range::load("global", survey_at(side, lane.channel)).factor()});
  });
}

LaneTable LaneList::table_from(const Int& place) {
  return {shared_memory() + kBarrierBytes + place * int{sizeof(Lane)}, true};
}

void LaneList::store(std::span<const Float> values, const Int& place, const Int& pieces,
                     const PlanesRow& row) const {
  const auto factors_from = [&](int first) {
    std::vector<Float> factors = registers<Float>(kGroupLanes);
    for (const int i : {0, 4})
      emit("ld.shared.v4.f32", {list(factors, i, 4), at(factor_at(place + first), i * 4)});
    return factors;
  };
  store_pieces(values, factors_from, pieces, row);
}

Int LaneList::factor_at(const Int& place) const {
  return shared_memory() + (kBarrierBytes + places_ * int{sizeof(Lane)}) + place * 4;
}

void write_band_splitting() {
  const Division own = divide(block_index(), kArguments.filter.bands);
  const Int chunk = own.quotient * (kPlainThreads / kChunk) + thread_index() / kChunk;
  const Long to = split_band_at(chunk, own.remainder);
  const Int lane = own.remainder * kBandLanes;
  const Int rows = argument(kArguments.filter.row_tiles.value) * kTileRows;
  either(
      lane < rows, [&] { split_band(kInput, lane, chunk, to); },
      [&] { split_band(kOutput, lane - rows, chunk, to); });
}

}  // namespace cudnn_shim::kernels::ptx
