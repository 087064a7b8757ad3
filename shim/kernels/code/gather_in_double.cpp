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
  void for_each_run(const GatherTile& tile,
                    const std::function<void(const Int& first, const Int& end)>& visit) const {
    const Int run = argument(gather_.run);
    for_range(0, argument(gather_.pieces), run, [&](const Int& first) {
      const Weight weight = weight_at({kInput, first * kPiece}, {kOutput, first_lane_of(tile)}, 0);
      when(weight.is_there | equal(argument(gather_.may_skip_runs), 0),
           [&] { visit(first, first + run); });
    });
  }

  // Two sets of warps take turns, and each reads two pieces at once.
  void feed(const Int& warp) const {
    const Int row = warp % kWarpsOfStage * 32 + lane_of_warp();
    const Variable<Int> turns_to_wait(warp / kWarpsOfStage);
    for_each_gather_tile([&](const GatherTile& tile) {
      const Place pixel = pixel_at(kInput, tile.first_pixel + row);
      for_each_run(tile, [&](const Int& first, const Int& end) {
        for_range(first, end, 2, [&](const Int& piece) {
          either(
              equal(turns_to_wait, 0), [&] { feed_pair(tile, pixel, row, piece, end); },
              [&] {
                stages_.advance();
                when(piece + 1 < end, [&] { stages_.advance(); });
              });
          turns_to_wait.set(1 - turns_to_wait);
        });
      });
    });
  }

  void feed_pair(const GatherTile& tile, const Place& pixel, const Int& row, const Int& piece,
                 const Int& end) const {
    const std::vector<Float> values = registers<Float>(2 * kPiece);
    read(kInput, pixel, LaneTable::of(kInput, piece * kPiece), piece * kPiece, values);
    for (const int i : {0, 1}) {
      when(piece + i < end, [&] {
        stages_.await_free();
        when(kept(row) < 32, [&] { copy_weights(tile, piece + i); });
        store_widened("shared", stages_.stage() * kGroupBytes + row * kPieceBytes,
                      std::span(values).subspan(i == 0 ? 0 : kPiece, kPiece));
        stages_.publish();
        stages_.advance();
      });
    }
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
      for_each_run(tile, [&](const Int& first, const Int& end) {
        for_range(first, end, 1, [&](const Int& /*piece*/) {
          stages_.await_full();
          totals.add_stage(stages_.stage() * kGroupBytes, kPiece, warp, columns);
          stages_.release();
          stages_.advance();
        });
      });
      const TileSums sums{Totals(variant_)};
      for (int i = 0; i < totals.size(); ++i) assign(sums.totals[i], rounded(totals[i]));
      write_results(variant_, sums, tile.first_pixel + Totals::first_row(warp),
                    first_lane_of(tile));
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
