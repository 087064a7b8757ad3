// The filter gradient. Each block sums one tile over one slice of the pixels.
#include "shim/kernels/code/bands.h"
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// A stage has two bands of the input, and then those of the output.
constexpr int kBandRows = kBandBytes / kGroupBytes;
constexpr int kStartOfOutput = 2 * kBandRows;

class FilterCode {
 public:
  explicit FilterCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    if (!variant_.is_split_ahead) {
      lanes_.add(kInput, tile_.first_row, 0, kTileRows);
      lanes_.add(kOutput, tile_.first_column, kTileRows, variant_.width);
      if (variant_.taps > 1) clear_stages();
    }
    emit("bar.sync", {Int(0)});
    take_role(
        variant_,
        [this](const Int& warp) { when(warp / kTeamWarps < teams_, [&] { multiply(warp); }); },
        [this](const Int& warp) {
          if (!variant_.is_split_ahead) return choose_side(warp);
          when(equal(warp, 0), [this] { copy_bands(); });
        });
  }

 private:
  // One side's part of the tile.
  struct Operand {
    const Side& side;
    Int first_lane;
    int first_place;  // of that lane in the tile's list
    int lanes;
    Int bands;
  };
  // Half of a band's pixels. The warps of a side take these in turn.
  struct Share {
    Int chunk;
    Int band;
    Int row;  // the thread's own
  };

  int stage_rows() const { return kStartOfOutput + variant_.width * kBandRows / kBandLanes; }

  // The later taps read on into the next plane, which may never be fed. The output is zero there,
  // so anything finite will do.
  void clear_stages() const {
    for_range(thread_index(), stage_rows() * argument(filter_.stages), kProductThreads,
              [&](const Int& row) {
                emit("st.shared.v4.b32", {at(lanes_.end() + row * kGroupBytes),
                                          list({Int(0), Int(0), Int(0), Int(0)})});
              });
  }

  void copy_bands() const {
    const Int first_of_output =
        argument(filter_.row_tiles.value) * 2 + tile_.first_column / kBandLanes;
    for_range(tile_.first_chunk, tile_.end_chunk, 1, [&](const Int& chunk) {
      stages_.await_free();
      stages_.publish_copy(split_band_at(chunk, tile_.first_row / kBandLanes), 0, kStartOfOutput);
      stages_.publish_copy(split_band_at(chunk, first_of_output), kStartOfOutput,
                           stage_rows() - kStartOfOutput);
      stages_.advance();
    });
  }

  // The side with more bands gets more warps.
  void choose_side(const Int& warp) const {
    const Int input_warps = teams_ - column_bands_ + kFeedingWarps / 2;
    either(
        warp < input_warps,
        [&] {
          feed({kInput, tile_.first_row, 0, kTileRows, teams_}, warp, input_warps);
        },
        [&] {
          feed({kOutput, tile_.first_column, kTileRows, variant_.width, column_bands_},
               warp - input_warps, kFeedingWarps - input_warps);
        });
  }

  Share share_at(const Operand& operand, const Int& index) const {
    // One band has two shares, and two have four.
    return {tile_.first_chunk + (index >> operand.bands), index / 2 & (operand.bands - 1),
            index % 2 * 32 + lane_of_warp()};
  }

  void feed(const Operand& operand, const Int& warp, const Int& warps) const {
    const auto pixel_of = [&](const Int& index) {
      const Share share = share_at(operand, index);
      return pixel_of_chunk(operand.side, share.chunk, share.row);
    };
    const Place pixel = pixel_of(warp);
    const Variable<Int> rings_chunk(tile_.first_chunk);
    for_range(
        warp, (tile_.end_chunk - tile_.first_chunk) << operand.bands, warps, [&](const Int& index) {
          const Share share = share_at(operand, index);
          const Int first = share.band * kBandLanes;
          const Int place = first + operand.first_place;
          const std::vector<Float> values = registers<Float>(std::min(operand.lanes, kBandLanes));
          read(operand.side, pixel, LaneList::table_from(place), operand.first_lane + first,
               values);
          // This fills the wait for those loads.
          const Place next = pixel_of(index + warps);
          assign(pixel.offset, next.offset);
          assign(pixel.bits, next.bits);
          repeat_while([&] { return rings_chunk < share.chunk; },
                       [&] {
                         stages_.advance();
                         rings_chunk.set(rings_chunk + 1);
                       });
          stages_.await_free();
          lanes_.store(
              values, place,
              operand.lanes % kBandLanes == 0 ? kBlockPieces
                                              : operand.lanes / kPiece - first / kPiece,
              {(stages_.stage() + place * (kBandRows / kBandLanes) + share.row) * kGroupBytes,
               kChunk});
          stages_.publish();
        });
  }

  // Columns beyond the last may not be fed. What they make is never stored.
  void multiply(const Int& warp) const {
    std::vector<Totals> taps;
    while (std::ssize(taps) < variant_.taps) taps.emplace_back(variant_);
    const Float ones[] = {1.0F, 1.0F};
    for_range(tile_.first_chunk, tile_.end_chunk, 1, [&](const Int& /*chunk*/) {
      stages_.await_full();
      // In a feeding warp, this would wait for its loads.
      if (!variant_.is_split_ahead) show_stores_to_tensor_cores(variant_);
      const Int band = stages_.stage() + warp / kTeamWarps * kBandRows;
      for (int tap = 0; tap < variant_.taps; ++tap) {
        // The branch keeps the compiler from overlapping the taps, for which it lacks the
        // registers.
        when(tap < argument(kArguments.taps.value), [&] {
          taps[tap].add_block({band + argument(kArguments.window[2].tap_shift) * tap, kChunk, true},
                              {stages_.stage() + kStartOfOutput, kChunk, true}, ones);
        });
      }
      stages_.release();
      stages_.advance();
    });
    for (int tap = 0; tap < variant_.taps; ++tap) store(taps[tap], tap, Totals::first_row(warp));
  }

  void store(const Totals& totals, int tap, const Int& first_row) const {
    const Int rows = argument(kInput.lanes);
    const Int column = tile_.first_column + Totals::first_column();
    for (int half = 0; half < 2; ++half) {
      const Int row = tile_.first_row + first_row + 8 * half;
      const Long start =
          sum_at(tile_.slice, (column * variant_.taps + tap) * rows + row, sizeof(float));
      const Int columns = select(row < rows, argument(kOutput.lanes) - column, 0);
      for (int i = 0; i < totals.size(); ++i) {
        if (Totals::row_of(i) == half)
          emit_if(Totals::column_of(i) < columns, "st.global.f32",
                  {at(advanced(start, rows, Totals::column_of(i) * variant_.taps * 4)), totals[i]});
      }
    }
  }

  const Variant& variant_;
  const FilterGradient& filter_ = kArguments.filter;
  FilterTile tile_{variant_.width};
  Int teams_ = select(tile_.first_row + kTeamRows < argument(kInput.lanes), 2, 1);
  Int column_bands_ = variant_.width > kBandLanes
                          ? select(tile_.first_column + kBandLanes < argument(kOutput.lanes), 2, 1)
                          : 1;
  LaneList lanes_{kTileRows + round_up(variant_.width, kBandLanes)};
  Int fillers_ =
      variant_.is_split_ahead ? 2 * Ring::arrivals_of_copy(variant_) : (teams_ + column_bands_) * 2;
  Ring stages_{variant_,
               0,
               lanes_.end(),
               stage_rows(),
               {argument(filter_.stages), fillers_, teams_* kTeamWarps}};
};

}  // namespace

void write_filter_gradient(const Variant& variant) { FilterCode(variant).write(); }

}  // namespace cudnn_shim::kernels::ptx
