// The filter gradient in double. Each block sums one tile over one slice of the pixels.
#include "shim/kernels/code/bands.h"
#include "shim/kernels/code/doubles.h"
#include "shim/kernels/code/kernels.h"

namespace cudnn_shim::kernels::ptx {
namespace {

constexpr int kChunkBytes = bytes_of_doubles(kChunkOfDoubles);
constexpr int kListedLanes = kTileRows + kMostWidth;

class DoubleFilterCode {
 public:
  explicit DoubleFilterCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    for (const Operand& operand : operands_) {
      const Int own = thread_index() - operand.first_place;
      when(is_below(own, kTileRows), [&] {
        LaneList::table_from(thread_index())
            .put(LaneParts(operand.side, operand.first_lane + own).place());
      });
    }
    emit("bar.sync", {Int(0)});
    take_role(
        variant_, [this](const Int& warp) { when(warp * 16 < rows_, [&] { multiply(warp); }); },
        [this](const Int& warp) { feed(warp); });
  }

 private:
  // One side's part of the tile.
  struct Operand {
    const Side& side;
    Int first_lane;
    int first_place;  // of that lane in the tile's list, and in a stage
    Int lanes;
  };
  // A feeding warp's piece of those lanes, at the thread's own pixel.
  struct Share {
    const Operand& operand;
    Int first;
    Place pixel;
    std::vector<Float> values = registers<Float>(kPiece);
  };

  static Place pixel_of(const Side& side, const Int& chunk) {
    return pixel_at(side, chunk * kChunkOfDoubles + lane_of_warp());
  }

  // The sides start at opposite ends, so that few lanes keep many warps busy.
  void feed(const Int& warp) const {
    const Share shares[] = {
        {operands_[0], warp * kPiece, pixel_of(kInput, tile_.first_chunk)},
        {operands_[1], (kFeedingWarps - 1 - warp) * kPiece, pixel_of(kOutput, tile_.first_chunk)}};
    const auto for_each_share = [&](const std::function<void(const Share&, const Int&)>& visit) {
      for (const Share& share : shares)
        when(share.first < share.operand.lanes,
             [&] { visit(share, share.first + share.operand.first_place); });
    };
    for_range(tile_.first_chunk, tile_.end_chunk, 1, [&](const Int& chunk) {
      for_each_share([&](const Share& share, const Int& place) {
        read(share.operand.side, share.pixel, LaneList::table_from(place),
             share.operand.first_lane + share.first, share.values);
        // This fills the wait for those loads.
        const Place next = pixel_of(share.operand.side, chunk + 1);
        assign(share.pixel.offset, next.offset);
        assign(share.pixel.bits, next.bits);
      });
      stages_.await_free();
      for_each_share([&](const Share& share, const Int& place) {
        const Int own = stages_.stage() * kGroupBytes + place * kChunkBytes + lane_of_warp() * 8;
        for (int i = 0; i < kPiece; ++i)
          emit("st.shared.f64", {at(own, i * kChunkBytes), widened(share.values[i])});
      });
      stages_.publish();
      stages_.advance();
    });
  }

  void multiply(const Int& warp) const {
    const DoubleTotals totals;
    for_range(tile_.first_chunk, tile_.end_chunk, 1, [&](const Int& /*chunk*/) {
      stages_.await_full();
      totals.add_stage(stages_.stage() * kGroupBytes, kChunkOfDoubles, warp, columns_);
      stages_.release();
      stages_.advance();
    });
    const Int rows = argument(kInput.lanes);
    const Int column = tile_.first_column + Totals::first_column();
    for (int half = 0; half < 2; ++half) {
      const Int row = tile_.first_row + Totals::first_row(warp) + 8 * half;
      const Long start = sum_at(tile_.slice, column * rows + row, sizeof(double));
      const Int columns = select(row < rows, columns_ - Totals::first_column(), 0);
      for (int i = 0; i < totals.size(); ++i) {
        if (Totals::row_of(i) == half)
          emit_if(Totals::column_of(i) < columns, "st.global.f64",
                  {at(advanced(start, rows, Totals::column_of(i) * 8)), totals[i]});
      }
    }
  }

  const Variant& variant_;
  Int width_ = argument(kArguments.filter.width);
  FilterTile tile_{width_};
  Int rows_ = min(argument(kInput.lanes) - tile_.first_row, kTileRows);
  Int columns_ = min(argument(kOutput.lanes) - tile_.first_column, width_);
  Operand operands_[2] = {{kInput, tile_.first_row, 0, rows_},
                          {kOutput, tile_.first_column, kTileRows, columns_}};
  Ring stages_{variant_,
               0,
               LaneList(kListedLanes).end(),
               (width_ + kTileRows) * (kChunkBytes / kGroupBytes),
               {argument(kArguments.filter.stages), kFeedingWarps, (rows_ + 15) / 16}};
};

}  // namespace

void write_filter_gradient_in_double(const Variant& variant) { DoubleFilterCode(variant).write(); }

}  // namespace cudnn_shim::kernels::ptx
