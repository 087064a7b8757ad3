// The forward pass and the data gradient. A tile's rows are pixels and its columns are output
// lanes. Each pixel of each block of input lanes has a scale of its own, so the input is split as
// it is read, and no pass over it comes first.
#include "shim/kernels/code/gather_results.h"
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// The last of the feeding warps copies the weights.
constexpr int kSplittingWarps = kFeedingWarps - 1;

class GatherCode {
 public:
  explicit GatherCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    emit("bar.sync", {Int(0)});
    take_role(
        variant_, [this](const Int& warp) { multiply(warp); },
        [this](const Int& warp) {
          either(
              warp < kSplittingWarps, [&] { split_slabs(warp); }, [this] { copy_weights(); });
        });
  }

 private:
  struct Tile {
    Int first_pixel;
    Int lane_tile;
    std::vector<Int> first_taps;  // of the rows, and of the columns
    Int blocks;                   // none if its lanes have no weights
  };

  static Int tap_end(int i) { return argument(kArguments.window[1 + i].taps.value); }
  static Int shift_of(int i) { return argument(kArguments.window[1 + i].tap_shift); }
  Int stage_rows() const { return argument(gather_.block_groups.value) * (2 * variant_.width); }
  Int stage_bytes() const { return stage_rows() * kGroupBytes; }
  Int scale_at(const Int& row) const {
    return (slabs_.stage() +
            argument(gather_.slab_rows) * argument(gather_.block_groups.value) * 2) *
               kGroupBytes +
           row * 4;
  }
  Int pieces_of(const Int& block) const {
    const int most = variant_.depth() / kPiece;
    return min(argument(gather_.pieces) - block * most, most);
  }

  void for_each_tile(const std::function<void(const Tile&)>& visit) const {
    for_range(block_index(), argument(gather_.tiles), block_count(), [&](const Int& index) {
      const Int pixel_tile = divide(index, gather_.lane_tiles).quotient;
      // Tiles of lanes may differ in their taps, so each block takes them in turns.
      Tile tile{pixel_tile * kTileRows,
                divide(index + pixel_tile, gather_.lane_tiles).remainder,
                {},
                argument(gather_.blocks)};
      const Int needs = LaneParts(kOutput, tile.lane_tile * variant_.width).place().bits;
      for (int i = 0; i < 2; ++i) {
        tile.first_taps.push_back(min(needs & argument(kArguments.window[1 + i].short_bits), 1));
        tile.blocks = select(tile.first_taps[i] < tap_end(i), tile.blocks, 0);
      }
      visit(tile);
    });
  }

  static void for_each_tap(const Tile& tile,
                           const std::function<void(const Int& row, const Int& column)>& visit) {
    for_range(tile.first_taps[0], tap_end(0), 1, [&](const Int& row) {
      for_range(tile.first_taps[1], tap_end(1), 1, [&](const Int& column) { visit(row, column); });
    });
  }

  void copy_weights() const {
    for_each_tile([&](const Tile& tile) {
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        const Int first = (tile.lane_tile * argument(gather_.blocks) + block) * tap_end(0);
        for_each_tap(tile, [&](const Int& row, const Int& column) {
          weights_.await_free();
          weights_.publish_copy(advanced(argument(gather_.weights),
                                         (first + row) * tap_end(1) + column, stage_bytes()));
          weights_.advance();
        });
      });
    });
    // Copies of a thread that has ended need not arrive.
    if (!variant_.is_hopper) emit("cp.async.wait_all");
  }

  void split_pixel(const Tile& tile, const Int& block, const Int& row) const {
    const Int first_lane = block * variant_.depth();
    const Bool is_in_slab = row < argument(gather_.slab_rows);
    const Place pixel = pixel_at(kInput, tile.first_pixel + row);
    const std::vector<Float> values = registers<Float>(variant_.depth());
    read(kInput, {pixel.offset, select(is_in_slab, pixel.bits, 0)},
         LaneTable::of(kInput, first_lane), first_lane, values);
    const Range range = Range::of(values);
    slabs_.await_free();
    when(is_in_slab, [&] {
      emit("st.shared.f32", {at(scale_at(row)), range.undoing()});
      store_pieces(
          values, [factor = range.factor()](int /*first*/) { return std::vector{factor}; },
          pieces_of(block), slabs_.stage() + row, argument(gather_.slab_rows));
    });
    show_stores_to_tensor_cores(variant_);
    slabs_.publish();
  }

  // The warps take 32 rows each in turn, from slab to slab.
  void split_slabs(const Int& warp) const {
    const Variable<Int> share(warp);
    for_each_tile([&](const Tile& tile) {
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        repeat_while([&] { return share < shares_; },
                     [&] {
                       split_pixel(tile, block, share * 32 + lane_of_warp());
                       share.set(share + kSplittingWarps);
                     });
        share.set(share - shares_);
        slabs_.advance();
      });
    });
  }

  void add_tap(const Matrix& inputs, const Int& own_scales, const Int& pieces,
               const TileSums& sums) const {
    std::vector<Float> scales;
    for (int i = 0; i < 2; ++i) {
      const auto scale = compute<Float>("ld.shared.f32", {at(own_scales, i * 8 * 4)});
      scales.push_back(abs(scale));
      sums.signs.set(sums.signs | Int(scale));
      sums.largest_scales[i].set(compute<Float>("max.f32", {sums.largest_scales[i], scales[i]}));
    }
    weights_.await_full();
    sums.totals.add_pieces(inputs, {weights_.stage(), variant_.width, false}, pieces,
                           argument(gather_.run), scales);
    weights_.release();
    weights_.advance();
  }

  void multiply(const Int& warp) const {
    for_each_tile([&](const Tile& tile) {
      const TileSums sums{Totals(variant_)};
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        const Int first_row = kept(slabs_.stage() + warp / kTeamWarps * kTeamRows);
        const Int own_scales = from_lane(scale_at(Totals::first_row(warp)), lane_of_warp());
        const Int pieces = kept(pieces_of(block));
        slabs_.await_full();
        for_each_tap(tile, [&](const Int& row, const Int& column) {
          const Int shift = row * shift_of(0) + column * shift_of(1);
          add_tap({first_row + shift, argument(gather_.slab_rows), false}, own_scales + shift * 4,
                  pieces, sums);
        });
        slabs_.release();
        slabs_.advance();
      });
      write_results(sums, tile.first_pixel + Totals::first_row(warp),
                    tile.lane_tile * variant_.width);
    });
  }

  const Variant& variant_;
  const Gather& gather_ = kArguments.gather;
  Int shares_ = (argument(gather_.slab_rows) + 31) / 32;
  Ring weights_{variant_,
                0,
                shared_memory() + kBarrierBytes,
                stage_rows(),
                {argument(gather_.stages), Ring::arrivals_of_copy(variant_), kMultiplyingWarps}};
  Ring slabs_{variant_,
              1,
              shared_memory() + kBarrierBytes + stage_bytes() * argument(gather_.stages),
              argument(gather_.slab_bytes) / kGroupBytes,
              {argument(gather_.slabs), shares_, kMultiplyingWarps}};
};

}  // namespace

void write_gather(const Variant& variant) { GatherCode(variant).write(); }

}  // namespace cudnn_shim::kernels::ptx
