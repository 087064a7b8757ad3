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

constexpr const Gather& kGather = kArguments.gather;

Int pieces_of(const Variant& variant, const Int& block) {
  const int most = variant.depth() / kPiece;
  return min(argument(kGather.pieces) - block * most, most);
}

Int planes_of_slab() { return argument(kGather.block_groups.value) * 2; }

// The scales of a slab with that many rows follow its planes.
Int place_of_scale(const Int& rows, const Int& row) {
  return rows * planes_of_slab() * kGroupBytes + row * 4;
}

Long long_slab_of(const Int& block) {
  const Int rows = argument(kGather.long_rows);
  return advanced(argument(kGather.long_slabs), block, place_of_scale(rows, rows));
}

// One pixel's block of lanes, on its way into a slab.
class SlabRow {
 public:
  SlabRow(const Variant& variant, const Int& first_pixel, const Int& block, const Int& row,
          const Int& rows)
      : row_(row),
        rows_(rows),
        pieces_(pieces_of(variant, block)),
        values_(registers<Float>(variant.depth())) {
    const Int first_lane = block * variant.depth();
    const Place pixel = pixel_at(kInput, first_pixel + row);
    read(kInput, {pixel.offset, select(row < rows, pixel.bits, 0)},
         LaneTable::of(kInput, first_lane), first_lane, values_);
    range_ = Range::of(values_);
  }

  void store_in_shared(const Int& slab) const {
    store("shared", slab + place_of_scale(rows_, row_), slab + row_ * kGroupBytes);
  }
  void store_in_global(const Long& slab) const {
    store("global", advanced(slab, place_of_scale(rows_, row_), 1),
          advanced(slab, row_, kGroupBytes));
  }

 private:
  void store(const std::string& space, const Value& scale, const Value& row) const {
    when(row_ < rows_, [&] {
      emit("st." + space + ".f32", {at(scale), range_.undoing()});
      store_pieces(values_,
                   [factor = range_.factor()](int /*first*/) { return std::vector{factor}; },
                   pieces_, {row, rows_, space == "shared"});
    });
  }

  Int row_;
  Int rows_;
  Int pieces_;
  std::vector<Float> values_;
  Range range_;
};

class GatherCode {
 public:
  explicit GatherCode(const Variant& variant) : variant_(variant) {}

  void write() const {
    emit("bar.sync", {Int(0)});
    take_role(
        variant_, [this](const Int& warp) { multiply(warp); },
        [this](const Int& warp) {
          const auto feed_slabs = [&] {
            if (!variant_.is_split_ahead) return split_slabs(warp);
            when(equal(warp, 0), [this] { copy_slabs(); });
          };
          either(warp < kSplittingWarps, feed_slabs, [this] { copy_weights(); });
        });
  }

 private:
  struct Tile : GatherTile {
    std::vector<Int> first_taps;  // of the rows, and of the columns
    Int blocks;                   // none if its lanes have no weights
  };

  static Int tap_end(int i) { return argument(kArguments.window[1 + i].taps.value); }
  static Int shift_of(int i) { return argument(kArguments.window[1 + i].tap_shift); }
  Int stage_rows() const { return argument(kGather.block_groups.value) * (2 * variant_.width); }
  Int stage_bytes() const { return stage_rows() * kGroupBytes; }

  void for_each_tile(const std::function<void(const Tile&)>& visit) const {
    for_each_gather_tile([&](const GatherTile& place) {
      Tile tile{place, {}, argument(kGather.blocks)};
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
        const Int first = (tile.lane_tile * argument(kGather.blocks) + block) * tap_end(0);
        for_each_tap(tile, [&](const Int& row, const Int& column) {
          weights_.await_free();
          weights_.publish_copy(advanced(argument(kGather.weights),
                                         (first + row) * tap_end(1) + column, stage_bytes()));
          weights_.advance();
        });
      });
    });
    // Copies of a thread that has ended need not arrive.
    if (!variant_.is_hopper) emit("cp.async.wait_all");
  }

  // Each thread copies the tile's part of one plane, and the next that of the scales.
  void copy_slabs() const {
    const Int plane = lane_of_warp();
    const Int row_bytes = select(plane < planes_of_slab(), kGroupBytes, 4);
    const Int rows = argument(kGather.slab_rows);
    for_each_tile([&](const Tile& tile) {
      const Int first =
          plane * argument(kGather.long_rows) * kGroupBytes + tile.first_pixel * row_bytes;
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        slabs_.await_free();
        when(plane < planes_of_slab() + 1, [&] {
          slabs_.publish_own_copy(advanced(long_slab_of(block), first, 1), plane * rows,
                                  rows * row_bytes);
        });
        slabs_.advance();
      });
    });
  }

  // The warps take 32 rows each in turn, from slab to slab.
  void split_slabs(const Int& warp) const {
    const Variable<Int> share(warp);
    for_each_tile([&](const Tile& tile) {
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        repeat_while([&] { return share < shares_; },
                     [&] {
                       const SlabRow row(variant_, tile.first_pixel, block,
                                         share * 32 + lane_of_warp(), argument(kGather.slab_rows));
                       slabs_.await_free();
                       row.store_in_shared(slabs_.stage() * kGroupBytes);
                       show_stores_to_tensor_cores(variant_);
                       slabs_.publish();
                       share.set(share + kSplittingWarps);
                     });
        share.set(share - shares_);
        slabs_.advance();
      });
    });
  }

  void add_tap(const Matrix& inputs, const Int& own_scales, const Int& pieces, const TileSums& sums,
               const Bool& is_own) const {
    std::vector<Float> scales;
    for (int i = 0; i < 2; ++i) {
      const auto scale = compute<Float>("ld.shared.f32", {at(own_scales, i * 8 * 4)});
      scales.push_back(abs(scale));
      sums.signs.set(sums.signs | Int(scale));
      sums.largest_scales[i].set(compute<Float>("max.f32", {sums.largest_scales[i], scales[i]}));
    }
    weights_.await_full();
    when(is_own, [&] {
      sums.totals.add_pieces(inputs, {weights_.stage(), variant_.width, false}, pieces,
                             argument(kGather.run), scales);
    });
    weights_.release();
    weights_.advance();
  }

  void multiply(const Int& warp) const {
    for_each_tile([&](const Tile& tile) {
      const TileSums sums{Totals(variant_)};
      for_range(0, tile.blocks, 1, [&](const Int& block) {
        const Int first_row = kept(slabs_.stage() + warp / kTeamWarps * kTeamRows);
        const Int own_scales =
            from_lane(slabs_.stage() * kGroupBytes +
                          place_of_scale(argument(kGather.slab_rows), Totals::first_row(warp)),
                      lane_of_warp());
        const Int pieces = kept(pieces_of(variant_, block));
        slabs_.await_full();
        for_each_tap(tile, [&](const Int& row, const Int& column) {
          const Int shift = row * shift_of(0) + column * shift_of(1);
          add_tap({first_row + shift, argument(kGather.slab_rows), false}, own_scales + shift * 4,
                  pieces, sums, tile.is_for(warp));
        });
        slabs_.release();
        slabs_.advance();
      });
      when(tile.is_for(warp), [&] {
        write_results(variant_, sums, tile.first_pixel + Totals::first_row(warp),
                      tile.lane_tile * variant_.width);
      });
    });
  }

  const Variant& variant_;
  Int shares_ = (argument(kGather.slab_rows) + 31) / 32;
  Ring weights_{variant_,
                0,
                shared_memory() + kBarrierBytes,
                stage_rows(),
                {argument(kGather.stages), Ring::arrivals_of_copy(variant_), kMultiplyingWarps}};
  Ring slabs_{variant_,
              1,
              shared_memory() + kBarrierBytes + stage_bytes() * argument(kGather.stages),
              argument(kGather.slab_bytes) / kGroupBytes,
              {argument(kGather.slabs), variant_.is_split_ahead ? planes_of_slab() + 1 : shares_,
               kMultiplyingWarps}};
};

}  // namespace

void write_slab_splitting(const Variant& variant) {
  const Int part = compute<Int>("div.u32", {block_index(), argument(kGather.blocks)});
  const Int block = block_index() - part * argument(kGather.blocks);
  SlabRow(variant, 0, block, part * kPlainThreads + thread_index(), argument(kGather.long_rows))
      .store_in_global(long_slab_of(block));
}

void write_gather(const Variant& variant) { GatherCode(variant).write(); }

}  // namespace cudnn_shim::kernels::ptx
