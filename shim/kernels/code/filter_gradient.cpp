// The filter gradient. Its sum runs over pixels, so each channel has one scale, which a survey finds
// first. Each block sums one tile over one slice of the pixels, and a last kernel adds the slices.
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/plain_sums.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// Two warps feed so many lanes, each with half of a chunk's pixels.
constexpr int kBandLanes = kTeamRows;
constexpr int kBandRows = 2 * kBandLanes / kGroupLanes * kChunk;

Long survey_at(const Side& side, const Int& channel) {
  return advanced(argument(side.surveys), channel, int{sizeof(Survey)});
}

Int survey_block_count(const Side& side) {
  return (argument(side.channels.value) + (kGroupLanes - 1)) / kGroupLanes *
         argument(side.survey_blocks.value);
}

Int offset_in_tensor(const Side& side, const Int& pixel) {
  Division rest{pixel, 0};
  Int offset = 0;
  for (int i = kAxes - 1; i >= 0; --i) {
    rest = divide(rest.quotient, side.axes[i].size);
    offset = offset + rest.remainder * argument(side.axes[i].element_stride);
  }
  return offset + rest.quotient * argument(side.image_stride);
}

// Beyond the last pixel or channel, that one is read again.
void survey(const Side& side, const Int& block) {
  const auto [group, part] = divide(block, side.survey_blocks);
  const Int pixels = argument(side.survey_pixels);
  std::vector<Int> channels;
  for (int i = 0; i < kGroupLanes; ++i)
    channels.push_back(min(group * kGroupLanes + i, argument(side.channels.value) - 1));
  const RunningRange seen[kGroupLanes];
  for_range(part * kPixelsOfSurveyBlock, pixels,
            argument(side.survey_blocks.value) * kPixelsOfSurveyBlock, [&](const Int& first) {
              std::vector<Float> values[kGroupLanes];
              for (int own = 0; own < kPixelsOfSurveyBlock; own += kPlainThreads) {
                const Int offset = offset_in_tensor(side, min(first + own + thread_index(), pixels - 1));
                const Long start = float_at(argument(side.data), offset);
                for (int i = 0; i < kGroupLanes; ++i)
                  values[i].push_back(compute<Float>(
                      "ld.global.nc.f32",
                      {at(float_at(start, channels[i] * argument(side.channel_offsets[1])))}));
              }
              for (int i = 0; i < kGroupLanes; ++i) seen[i].add(Range::of(values[i]));
            });
  Range own;
  Int channel = 0;
  for (int i = 0; i < kGroupLanes; ++i) {
    const Bool is_own = equal(lane_of_warp(), i);
    const auto peak = compute<Int>("redux.sync.max.u32", {seen[i].peak, Int(-1)});
    const auto least = compute<Int>("redux.sync.min.u32", {seen[i].below_least, Int(-1)});
    own = {select(is_own, peak, own.peak), select(is_own, least, own.below_least)};
    channel = select(is_own, channels[i], channel);
  }
  when(lane_of_warp() < kGroupLanes, [&] { own.add_to("global", survey_at(side, channel)); });
}

Long sum_at(const Int& slice, const Int& index) {
  const Int results = argument(kInput.lanes) * argument(kOutput.lanes);
  return advanced(advanced(argument(kArguments.filter.sums), index, 4), slice * 4, results);
}

class FilterCode {
 public:
  explicit FilterCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    list_lanes(kInput, first_row_, 0, kTileRows);
    list_lanes(kOutput, first_column_, kTileRows, variant_.width);
    emit("bar.sync", {Int(0)});
    take_role(
        variant_, [this](const Int& warp) { when(warp / kTeamWarps < teams_, [&] { multiply(warp); }); },
        [this](const Int& warp) {
          const Int band = warp / 2;
          when(band < teams_, [&] { feed(kInput, first_row_ + band * kBandLanes, warp, 4); });
          const Int column = band * kBandLanes - kTileRows;
          when(is_below(column, columns_), [&] {
            feed(kOutput, first_column_ + column, warp, (variant_.width - column) / kPiece);
          });
        });
  }

 private:
  // Shared memory holds an entry and then a factor for each of the tile's rows and columns.
  int listed() const { return kTileRows + (variant_.width + kBandLanes - 1) / kBandLanes * kBandLanes; }
  static LaneTable table_from(const Int& place) {
    return {shared_memory() + kBarrierBytes + place * int{sizeof(Lane)}, true};
  }
  Int factor_at(const Int& place) const {
    return shared_memory() + (kBarrierBytes + listed() * int{sizeof(Lane)}) + place * 4;
  }

  void list_lanes(const Side& side, const Int& first_lane, int first_place, int count) const {
    const Int own = thread_index() - first_place;
    when(is_below(own, (count + kBandLanes - 1) / kBandLanes * kBandLanes), [&] {
      const LaneParts lane(side, select(own < count, first_lane + own, argument(side.lanes)));
      table_from(thread_index()).put(lane.place());
      emit("st.shared.f32", {at(factor_at(thread_index())),
                             Range::load("global", survey_at(side, lane.channel)).factor()});
    });
  }

  void for_each_chunk(const std::function<void(const Int&)>& visit) const {
    const Int first = slice_ * argument(filter_.chunks_in_slice);
    for_range(first, min(first + argument(filter_.chunks_in_slice), argument(filter_.chunks)), 1,
              [&](const Int& chunk) {
                visit(chunk);
                stages_.advance();
              });
  }

  void feed(const Side& side, const Int& first_lane, const Int& warp, const Int& pieces) const {
    const Int place = warp / 2 * kBandLanes;
    const Int row = thread_index() % kChunk;
    const auto factors_from = [&](int first) {
      std::vector<Float> factors = registers<Float>(kGroupLanes);
      for (const int i : {0, 4})
        emit("ld.shared.v4.f32", {list(factors, i, 4), at(factor_at(place), (first + i) * 4)});
      return factors;
    };
    for_each_chunk([&](const Int& chunk) {
      const std::vector<Float> values =
          read(side, pixel_at(side, chunk * kChunk + row), table_from(place), first_lane, kBandLanes);
      stages_.await_free();
      store_pieces(values, factors_from, pieces,
                   stages_.stage() + warp / 2 * kBandRows + row, kChunk);
      stages_.publish();
    });
  }

  // Columns beyond the last may not be fed. What they make is never stored.
  void multiply(const Int& warp) const {
    const Totals totals(variant_);
    const Float ones[] = {1.0F, 1.0F};
    for_each_chunk([&](const Int& /*chunk*/) {
      stages_.await_full();
      totals.add_block({stages_.stage() + warp / kTeamWarps * kBandRows, kChunk, true},
                       {stages_.stage() + 2 * kBandRows, kChunk, true}, ones);
      stages_.release();
    });
    const Int rows = argument(kInput.lanes);
    const Int column = first_column_ + Totals::first_column();
    for (int half = 0; half < 2; ++half) {
      const Int row = first_row_ + Totals::first_row(warp) + 8 * half;
      const Long start = sum_at(slice_, column * rows + row);
      const Int columns = select(row < rows, argument(kOutput.lanes) - column, 0);
      for (int i = 0; i < totals.size(); ++i) {
        if (Totals::row_of(i) == half)
          emit_if(Totals::column_of(i) < columns, "st.global.f32",
                  {at(advanced(start, rows, Totals::column_of(i) * 4)), totals[i]});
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
  Int teams_ = select(first_row_ + kTeamRows < argument(kInput.lanes), 2, 1);
  Int columns_ = min(argument(kOutput.lanes) - first_column_, variant_.width);
  Ring stages_{variant_,
               0,
               factor_at(listed()),
               (kTileRows + variant_.width) * kChunk / 4,
               {argument(filter_.stages), (teams_ + (columns_ + (kBandLanes - 1)) / kBandLanes) * 2,
                teams_ * kTeamWarps}};
};

}  // namespace

void write_survey() {
  const Int of_input = survey_block_count(kInput);
  either(
      block_index() < of_input, [] { survey(kInput, block_index()); },
      [&] { survey(kOutput, block_index() - of_input); });
}

void write_filter_gradient(const Variant& variant) { FilterCode(variant).write(); }

// A sum is doubted if it is not finite, or so small in every slice that lost bits may count.
void write_filter_finish() {
  const Int index = block_index() * kPlainThreads + thread_index();
  const Division lanes = divide(index, kArguments.filter.input_lanes);
  const LaneParts input(kInput, lanes.remainder);
  const LaneParts output(kOutput, lanes.quotient);
  const Weight weight = weight_at(input, output, 0);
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
    is_doubted.set(select(is_not_finite(size) | (is_lossy & (size < argument(kArguments.doubt))), 1, 0));
    result.set(rounded(sum * widened(abs(scales[0])) * widened(abs(scales[1]))));
  });
  for_each_wish([&] { return 0 < is_doubted; },
                [&](const Int& owner) {
                  const Float sum = plain_filter_gradient(from_lane(lanes.remainder, owner),
                                                          from_lane(lanes.quotient, owner));
                  when(equal(lane_of_warp(), owner), [&] {
                    result.set(sum);
                    is_doubted.set(0);
                  });
                });
  when(weight.is_there, [&] {
    store_at(float_at(argument(kArguments.weights), weight.offset), 0, blended(result, weight.offset));
  });
}

}  // namespace cudnn_shim::kernels::ptx
