// The forward pass and the data gradient in double. The whole window is folded into the lanes, as
// these products are slow enough to hide reading each value many times.
#include "shim/kernels/code/doubles.h"
#include "shim/kernels/code/gather_results.h"
#include "shim/kernels/code/kernels.h"

namespace cudnn_shim::kernels::ptx {
namespace {

constexpr int kPieceBytes = bytes_of_doubles(kPiece);
constexpr int kWarpsOfStage = kTileRows / 32;

class DoubleGatherCode {
 public:
  explicit DoubleGatherCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    emit("bar.sync", {Int(0)});
    take_role(
        variant_, [this](const Int& warp) { multiply(warp); },
        [this](const Int& warp) { feed(warp); });
  }

 private:
  Int first_lane_of(const GatherTile& tile) const { return tile.lane_tile * width_; }

  // Where a tile lies in one remainder of a stride, some places of the window miss it.
  void for_each_piece(const GatherTile& tile, const std::function<void(const Int&)>& visit) const {
    const Int run = argument(gather_.run);
    for_range(0, argument(gather_.pieces), run, [&](const Int& first) {
      const Weight weight = weight_at({kInput, first * kPiece}, {kOutput, first_lane_of(tile)}, 0);
      when(weight.is_there | equal(argument(gather_.may_skip_runs), 0), [&] {
        for_range(first, first + run, 1, [&](const Int& piece) {
          visit(piece);
          stages_.advance();
        });
      });
    });
  }

  // Two sets of warps take the pieces in turn.
  void feed(const Int& warp) const {
    const Int row = warp % kWarpsOfStage * 32 + lane_of_warp();
    const Variable<Int> turns_to_wait(warp / kWarpsOfStage);
    for_each_gather_tile([&](const GatherTile& tile) {
      const Place pixel = pixel_at(kInput, tile.first_pixel + row);
      for_each_piece(tile, [&](const Int& piece) {
        when(equal(turns_to_wait, 0), [&] {
          const std::vector<Float> values = registers<Float>(kPiece);
          read(kInput, pixel, LaneTable::of(kInput, piece * kPiece), piece * kPiece, values);
          stages_.await_free();
          when(equal(warp % kWarpsOfStage, 0), [&] { copy_weights(tile, piece); });
          store_widened("shared", stages_.stage() * kGroupBytes + row * kPieceBytes, values);
          stages_.publish();
        });
        turns_to_wait.set(1 - turns_to_wait);
      });
    });
  }

  void copy_weights(const GatherTile& tile, const Int& piece) const {
    stages_.publish_copy(
        advanced(argument(gather_.weights), tile.lane_tile * argument(gather_.pieces) + piece,
                 width_ * kPieceBytes),
        kTileRows * kPieceBytes / kGroupBytes, width_ * (kPieceBytes / kGroupBytes));
  }

  void multiply(const Int& warp) const {
    for_each_gather_tile([&](const GatherTile& tile) {
      const DoubleTotals totals;
      const Int columns = kept(min(width_, argument(kOutput.lanes) - first_lane_of(tile)));
      for_each_piece(tile, [&](const Int& /*piece*/) {
        stages_.await_full();
        when(tile.is_for(warp),
             [&] { totals.add_stage(stages_.stage() * kGroupBytes, kPiece, warp, columns); });
        stages_.release();
      });
      const TileSums sums{Totals(variant_)};
      for (int first = 0; first < totals.size(); first += kPiece) {
        when(Totals::column_of(first) < columns, [&] {
          for (int i = first; i < first + kPiece; ++i) assign(sums.totals[i], rounded(totals[i]));
        });
      }
      when(tile.is_for(warp), [&] {
        write_results(variant_, sums, tile.first_pixel + Totals::first_row(warp),
                      first_lane_of(tile));
      });
    });
  }

  const Variant& variant_;
  const Gather& gather_ = kArguments.gather;
  Int width_ = argument(gather_.width.value);
  Ring stages_{variant_,
               0,
               shared_memory() + kBarrierBytes,
               (width_ + kTileRows) * (kPieceBytes / kGroupBytes),
               {argument(gather_.stages), kWarpsOfStage + Ring::arrivals_of_copy(variant_),
                kMultiplyingWarps}};
};

}  // namespace

void write_gather_in_double(const Variant& variant) { DoubleGatherCode(variant).write(); }

}  // namespace cudnn_shim::kernels::ptx
