// The filter gradient. Each block sums one tile over one slice of the pixels, and a last kernel
// adds the slices.
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/plain_sums.h"
#include "shim/kernels/code/splitting.h"
#include "shim/kernels/layout.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// A *share* is a *band* of lanes at half of a chunk's pixels. The feeding warps take them in turn.
constexpr int kBandLanes = kTeamRows;
constexpr int kBandPlanes = 2 * kBandLanes / kGroupLanes;

Long sum_at(const Int& slice, const Int& index) {
  const Int results =
      argument(kInput.lanes) * argument(kArguments.taps.value) * argument(kOutput.lanes);
  return advanced(float_at(argument(kArguments.filter.sums), index), slice * 4, results);
}

class FilterCode {
 public:
  explicit FilterCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    list_lanes(kInput, first_row_, 0, kTileRows);
    list_lanes(kOutput, first_column_, kTileRows, variant_.width);
    if (variant_.halo() > 0) clear_stages();
    emit("bar.sync", {Int(0)});
    take_role(
        variant_,
        [this](const Int& warp) { when(warp / kTeamWarps < teams_, [&] { multiply(warp); }); },
        [this](const Int& warp) { choose_side(warp); });
  }

 private:
  // One side's part of the tile.
  struct Operand {
    Int first_lane;
    int first_place;  // of that lane in the tile's list
    int lanes;
    Int bands;
    Int rows;  // the others of a chunk are zero
    int plane_rows;
    int start;  // in a stage
  };
  struct Share {
    Int chunk;
    Int band;
    Int row;  // the thread's own
  };

  // Shared memory holds an entry and then a factor for each of the tile's rows and columns.
  int listed() const { return kTileRows + round_up(variant_.width, kBandLanes); }
  static LaneTable table_from(const Int& place) {
    return {shared_memory() + kBarrierBytes + place * int{sizeof(Lane)}, true};
  }
  Int factor_at(const Int& place) const {
    return shared_memory() + (kBarrierBytes + listed() * int{sizeof(Lane)}) + place * 4;
  }
  int input_rows() const { return kChunk + variant_.halo(); }
  int start_of_output() const { return 2 * kBandPlanes * input_rows(); }

  int stage_rows() const { return start_of_output() + variant_.width * kChunk / 4; }

  void list_lanes(const Side& side, const Int& first_lane, int first_place, int count) const {
    const Int own = thread_index() - first_place;
    when(is_below(own, round_up(count, kBandLanes)), [&] {
      const LaneParts lane(side, select(own < count, first_lane + own, argument(side.lanes)));
      table_from(thread_index()).put(lane.place());
      emit("st.shared.f32", {at(factor_at(thread_index())),
                             Range::load("global", survey_at(side, lane.channel)).factor()});
    });
  }

  // The later taps read on beyond a chunk's rows, where the output is zero. That must be finite.
  void clear_stages() const {
    for_range(thread_index(), stage_rows() * argument(filter_.stages), kProductThreads,
              [&](const Int& row) {
                emit("st.shared.v4.b32", {at(factor_at(listed()) + row * kGroupBytes),
                                          list({Int(0), Int(0), Int(0), Int(0)})});
              });
  }

  // The side with more bands gets more warps.
  void choose_side(const Int& warp) const {
    const Int input_warps = teams_ - column_bands_ + kFeedingWarps / 2;
    either(
        warp < input_warps,
        [&] {
          feed(kInput,
               {.first_lane = first_row_,
                .first_place = 0,
                .lanes = kTileRows,
                .bands = teams_,
                .rows = kChunk,
                .plane_rows = input_rows(),
                .start = 0},
               warp, input_warps);
        },
        [&] {
          feed(kOutput,
               {.first_lane = first_column_,
                .first_place = kTileRows,
                .lanes = variant_.width,
                .bands = column_bands_,
                .rows = argument(filter_.chunk_step),
                .plane_rows = kChunk,
                .start = start_of_output()},
               warp - input_warps, kFeedingWarps - input_warps);
        });
  }

  Share share_at(const Operand& operand, const Int& index) const {
    // One band has two shares, and two have four.
    return {first_chunk_ + (index >> operand.bands), index / 2 & (operand.bands - 1),
            index % 2 * 32 + lane_of_warp()};
  }

  Place pixel_of(const Side& side, const Operand& operand, const Share& share) const {
    const Place pixel = pixel_at(side, share.chunk * argument(filter_.chunk_step) + share.row);
    return {pixel.offset, select(share.row < operand.rows, pixel.bits, 0)};
  }

  void feed(const Side& side, const Operand& operand, const Int& warp, const Int& warps) const {
    const Place first_pixel = pixel_of(side, operand, share_at(operand, warp));
    const Variable<Int> offset(first_pixel.offset);
    const Variable<Int> bits(first_pixel.bits);
    const Variable<Int> rings_chunk(first_chunk_);
    for_range(warp, (end_chunk_ - first_chunk_) << operand.bands, warps, [&](const Int& index) {
      const Share share = share_at(operand, index);
      const Int first = share.band * kBandLanes;
      const Int place = first + operand.first_place;
      const std::vector<Float> values = registers<Float>(std::min(operand.lanes, kBandLanes));
      read(side, {offset, bits}, table_from(place), operand.first_lane + first, values);
      // This fills the wait for those loads.
      const Place next = pixel_of(side, operand, share_at(operand, index + warps));
      offset.set(next.offset);
      bits.set(next.bits);
      repeat_while([&] { return rings_chunk < share.chunk; },
                   [&] {
                     stages_.advance();
                     rings_chunk.set(rings_chunk + 1);
                   });
      stages_.await_free();
      const Int row = stages_.stage() + operand.start + share.row +
                      first * (2 * operand.plane_rows / kGroupLanes);
      store_pieces(
          values, [&](int group) { return factors_at(place + group); },
          operand.lanes % kBandLanes == 0 ? kBlockPieces : operand.lanes / kPiece - first / kPiece,
          {row * kGroupBytes, operand.plane_rows});
      stages_.publish();
    });
  }

  std::vector<Float> factors_at(const Int& place) const {
    std::vector<Float> factors = registers<Float>(kGroupLanes);
    for (const int i : {0, 4})
      emit("ld.shared.v4.f32", {list(factors, i, 4), at(factor_at(place), i * 4)});
    return factors;
  }

  // Columns beyond the last may not be fed. What they make is never stored.
  void multiply(const Int& warp) const {
    std::vector<Totals> taps;
    while (std::ssize(taps) < variant_.taps) taps.emplace_back(variant_);
    const Float ones[] = {1.0F, 1.0F};
    for_range(first_chunk_, end_chunk_, 1, [&](const Int& /*chunk*/) {
      stages_.await_full();
      // In a feeding warp, this would wait for its loads.
      show_stores_to_tensor_cores(variant_);
      const Int band = stages_.stage() + warp / kTeamWarps * (kBandPlanes * input_rows());
      for (int tap = 0; tap < variant_.taps; ++tap) {
        // The branch keeps the compiler from overlapping the taps, for which it lacks the
        // registers.
        when(tap < argument(kArguments.taps.value), [&] {
          taps[tap].add_block(
              {band + argument(kArguments.window[2].tap_shift) * tap, input_rows(), true},
              {stages_.stage() + start_of_output(), kChunk, true}, ones);
        });
      }
      stages_.release();
      stages_.advance();
    });
    for (int tap = 0; tap < variant_.taps; ++tap) store(taps[tap], tap, Totals::first_row(warp));
  }

  void store(const Totals& totals, int tap, const Int& first_row) const {
    const Int rows = argument(kInput.lanes);
    const Int column = first_column_ + Totals::first_column();
    for (int half = 0; half < 2; ++half) {
      const Int row = first_row_ + first_row + 8 * half;
      const Long start = sum_at(slice_, (column * variant_.taps + tap) * rows + row);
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
  Division by_columns_ = divide(block_index(), filter_.column_tiles);
  Division by_rows_ = divide(by_columns_.quotient, filter_.row_tiles);
  Int first_column_ = by_columns_.remainder * variant_.width;
  Int first_row_ = by_rows_.remainder * kTileRows;
  Int slice_ = by_rows_.quotient;
  Int first_chunk_ = slice_ * argument(filter_.chunks_in_slice);
  Int end_chunk_ = min(first_chunk_ + argument(filter_.chunks_in_slice), argument(filter_.chunks));
  Int teams_ = select(first_row_ + kTeamRows < argument(kInput.lanes), 2, 1);
  Int column_bands_ = variant_.width > kBandLanes
                          ? select(first_column_ + kBandLanes < argument(kOutput.lanes), 2, 1)
                          : 1;
  Ring stages_{variant_,
               0,
               factor_at(listed()),
               stage_rows(),
               {argument(filter_.stages), (teams_ + column_bands_) * 2, teams_* kTeamWarps}};
};

}  // namespace

void write_filter_gradient(const Variant& variant) { FilterCode(variant).write(); }

// A sum is doubted if it is not finite, or so small in every slice that lost bits may count.
void write_filter_finish() {
  const Int index = block_index() * kPlainThreads + thread_index();
  const Division lanes = divide(index, kArguments.filter.input_lanes);
  const LaneParts input(kInput, lanes.remainder);
  const Division by_tap = divide(lanes.quotient, kArguments.taps);
  const LaneParts output(kOutput, by_tap.quotient);
  const Weight weight = weight_at(input, output, by_tap.remainder);
  const Variable<Float> result(0.0F);
  const Variable<Int> is_doubted(0);
  when(weight.is_there, [&] {
    constexpr int kAtOnce = 8;
    const Int slices = argument(kArguments.filter.slices);
    const Variable<Double> sum(widened(0.0F));
    const Variable<Float> size(0.0F);
    for_range(0, slices, kAtOnce, [&](const Int& first) {
      for (int i = 0; i < kAtOnce; ++i) {
        const Float part = load_at(sum_at(first + i, index), select(first + i < slices, 0, -1));
        sum.set(sum + widened(part));
        size.set(size + abs(part));
      }
    });
    const Range ranges[] = {Range::load("global", survey_at(kInput, input.channel)),
                            Range::load("global", survey_at(kOutput, output.channel))};
    const Float scales[] = {ranges[0].undoing(), ranges[1].undoing()};
    const Bool is_lossy =
        ((Int(scales[0]) | Int(scales[1])) < 0) & (0 < min(ranges[0].peak, ranges[1].peak));
    is_doubted.set(
        select(is_not_finite(size) | (is_lossy & (size < argument(kArguments.doubt))), 1, 0));
    result.set(rounded(sum * widened(abs(scales[0])) * widened(abs(scales[1]))));
  });
  for_each_wish([&] { return 0 < is_doubted; },
                [&](const Int& owner) {
                  const Float sum = plain_filter_gradient(from_lane(lanes.remainder, owner),
                                                          from_lane(by_tap.quotient, owner),
                                                          from_lane(by_tap.remainder, owner));
                  when(equal(lane_of_warp(), owner), [&] {
                    result.set(sum);
                    is_doubted.set(0);
                  });
                });
  when(weight.is_there, [&] {
    store_at(float_at(argument(kArguments.weights), weight.offset), 0,
             blended(result, weight.offset));
  });
}

}  // namespace cudnn_shim::kernels::ptx
