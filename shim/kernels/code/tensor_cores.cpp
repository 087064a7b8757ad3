#include "shim/kernels/code/tensor_cores.h"

#include <utility>

#include "shim/kernels/code/grid.h"
#include "shim/kernels/code/splitting.h"
#include "support/text.h"

namespace cudnn_shim::kernels::ptx {
namespace {

constexpr int kEvenRegisters = 128;

// Feeding warps that only copy can spare nearly all of theirs.
int registers_of_team(const Variant& variant) {
  if (variant.is_in_double) return 192;
  if (variant.width * (variant.taps + 1) <= kEvenRegisters) return kEvenRegisters;
  return variant.is_split_ahead ? 224 : 160;
}

// With two, it can empty one while the next is being summed.
int sets_of_sums(const Variant& variant) {
  return variant.is_hopper &&
                 variant.width / 2 * (variant.taps + 2) + 32 <= registers_of_team(variant)
             ? 2
             : 1;
}

// From one square of eight by eight halves to the next.
Int across(const Matrix& matrix) { return matrix.sums_rows ? matrix.plane_rows * 2 : 8; }
Int along_sum(const Matrix& matrix) { return matrix.sums_rows ? 8 : matrix.plane_rows * 2; }

Matrix low_part(const Matrix& matrix) {
  return {matrix.start + matrix.plane_rows, matrix.plane_rows, matrix.sums_rows};
}

Matrix piece_of(const Matrix& matrix, const Int& piece) {
  return {matrix.start + piece * along_sum(matrix) * 2, matrix.plane_rows, matrix.sums_rows};
}

// Products of one piece each, which are summed inside the Tensor Cores.
using Products = std::vector<std::pair<Matrix, Matrix>>;

Products small_products(const Matrix& a, const Matrix& b, int pieces) {
  Products products;
  for (int i = 0; i < pieces; ++i) {
    products.emplace_back(piece_of(low_part(a), i), piece_of(b, i));
    products.emplace_back(piece_of(a, i), piece_of(low_part(b), i));
  }
  return products;
}

Long descriptor_of(const Matrix& matrix) {
  return compute<Long>("mov.b64",
                       {list({matrix.start + along_sum(matrix) * 0x10000, across(matrix)})});
}

void start_by_team(const std::vector<Float>& sums, const Products& products) {
  const int count = static_cast<int>(sums.size());
  emit("wgmma.fence.sync.aligned");
  for (int adds = 0; const auto& [a, b] : products) {
    const Int is_transposed = a.sums_rows ? 1 : 0;
    emit(concat("wgmma.mma_async.sync.aligned.m64n", 2 * count, "k16.f32.f16.f16"),
         {list(sums, 0, count), descriptor_of(a), descriptor_of(b), Int(std::exchange(adds, 1)),
          Int(1), Int(1), is_transposed, is_transposed});
  }
  emit("wgmma.commit_group.sync.aligned");
}

// Each eight lanes of the warp name the rows of one square.
std::vector<Int> load_squares(const Matrix& matrix, const Int& first_square, const Int& to_second,
                              const Int& to_third) {
  const Int lane = lane_of_warp();
  const Int own = lane % 8 + lane / 8 % 2 * to_second + lane / 16 * to_third;
  std::vector<Int> squares = registers<Int>(4);
  emit(concat("ldmatrix.sync.aligned.m8n8.x4", matrix.sums_rows ? ".trans" : "", ".shared.b16"),
       {list(squares, 0, 4),
        at((matrix.start + first_square * across(matrix) + own) * kGroupBytes)});
  return squares;
}

void sum_by_warp(const std::vector<Float>& sums, const Products& products) {
  for (const Float& sum : sums) assign(sum, Int(0));
  for (const auto& [a, b] : products) {
    const std::vector<Int> rows =
        load_squares(a, thread_index() / 32 % kTeamWarps * 2, across(a), along_sum(a));
    for (int square = 0; 4 * square < std::ssize(sums); square += 2) {
      const std::vector<Int> columns = load_squares(b, square, along_sum(b), across(b));
      for (int i = 0; i < 2; ++i) {
        const Value own = list(sums, 4 * (square + i), 4);
        emit("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
             {own, list(rows, 0, 4), list(columns, 2 * i, 2), own});
      }
    }
  }
}

// The sums inside the Tensor Cores, on their way into the totals.
class Summing {
 public:
  Summing(const Variant& variant, const Totals& totals, std::span<const Float> scales)
      : is_hopper_(variant.is_hopper), totals_(totals), scales_(scales) {
    for (int i = 0; i < sets_of_sums(variant); ++i)
      sets_.push_back(registers<Float>(totals.size()));
  }

  void add_whole_block(const Matrix& a, const Matrix& b, int run) const {
    std::vector<Products> batches{small_products(a, b, kBlockPieces)};
    for (int i = 0; i < kBlockPieces; ++i) {
      if (i % run == 0) batches.emplace_back();
      batches.back().emplace_back(piece_of(a, i), piece_of(b, i));
    }
    for (size_t started = 0, done = 0; done < batches.size(); ++done) {
      for (; started < std::min(done + sets_.size(), batches.size()); ++started)
        start(started, batches[started]);
      await(static_cast<int>(started - done) - 1);
      empty(done, done == 0 ? 1 / kLowFactor : 1);
    }
  }

  void add_piece_by_piece(const Matrix& a, const Matrix& b, const Int& pieces, int most) const {
    sum_small_products(a, b, pieces, most);
    empty(0, 1 / kLowFactor);
    for_range(0, pieces, 1, [&](const Int& piece) {
      start(0, {{piece_of(a, piece), piece_of(b, piece)}});
      await(0);
      empty(0, 1);
    });
  }

 private:
  void sum_small_products(const Matrix& a, const Matrix& b, const Int& pieces, int most) const {
    const auto sum_most = [&] {
      start(0, small_products(a, b, most));
      await(0);
    };
    if (most == 1) return sum_most();
    either(equal(pieces, most), sum_most, [&] { sum_small_products(a, b, pieces, most - 1); });
  }

  void start(size_t turn, const Products& products) const {
    (is_hopper_ ? start_by_team : sum_by_warp)(sets_[turn % sets_.size()], products);
  }

  void await(int left) const {
    if (is_hopper_) emit("wgmma.wait_group.sync.aligned", {Int(left)});
  }

  void empty(size_t turn, float weight) const {
    const Float weights[] = {scales_[0] * weight, scales_[1] * weight};
    for (int i = 0; i < totals_.size(); ++i)
      assign(totals_[i],
             multiply_add(sets_[turn % sets_.size()][i], weights[Totals::row_of(i)], totals_[i]));
  }

  bool is_hopper_;
  const Totals& totals_;
  std::span<const Float> scales_;
  std::vector<std::vector<Float>> sets_;
};

}  // namespace

void take_role(const Variant& variant, const std::function<void(const Int& warp)>& multiply,
               const std::function<void(const Int& warp)>& feed) {
  const int of_team = registers_of_team(variant);
  const bool trades_registers = of_team > kEvenRegisters;
  const Int warp = kept(thread_index() / 32);
  either(
      warp < kMultiplyingWarps,
      [&] {
        if (trades_registers) emit("setmaxnreg.inc.sync.aligned.u32", {Int(of_team)});
        multiply(warp);
      },
      [&] {
        if (trades_registers)
          emit("setmaxnreg.dec.sync.aligned.u32", {Int(2 * kEvenRegisters - of_team)});
        feed(warp - kMultiplyingWarps);
      });
}

void show_stores_to_tensor_cores(const Variant& variant) {
  if (variant.is_hopper) emit("fence.proxy.async.shared::cta");
}

Ring::Ring(const Variant& variant, int number, const Int& start, const Int& stage_rows,
           const Counts& counts)
    : is_hopper_(variant.is_hopper),
      first_barriers_(kept(shared_memory() + number * kMostStages * 16)),
      start_(kept(start / kGroupBytes)),
      stage_rows_(kept(stage_rows)),
      stages_(counts.stages) {
  when(thread_index() < stages_, [&] {
    const Int own = first_barriers_ + thread_index() * 16;
    emit("mbarrier.init.shared.b64", {at(own), counts.filling_warps});
    emit("mbarrier.init.shared.b64", {at(own, 8), counts.draining_warps});
    show_stores_to_tensor_cores(variant);
  });
}

void Ring::await(int barrier, const Int& round) const {
  const Value address = at(barriers(), barrier);
  repeat_until([&] {
    return compute<Bool>(
        is_hopper_ ? "mbarrier.try_wait.parity.shared.b64" : "mbarrier.test_wait.parity.shared.b64",
        {address, round});
  });
  emit("bar.warp.sync", {Int(-1)});
}

Bool Ring::is_leader() const {
  if (!is_hopper_) return equal(lane_of_warp(), 0);
  const Bool is_elected = registers<Bool>(1)[0];
  emit("elect.sync", {{"_|" + is_elected.text}, Int(-1)});
  return is_elected;
}

void Ring::arrive(int barrier) const {
  emit("bar.warp.sync", {Int(-1)});
  emit_if(is_leader(), "mbarrier.arrive.shared.b64", {{"_"}, at(barriers(), barrier)});
}

void Ring::publish_own_copy(const Long& from, const Int& first_row, const Int& bytes) const {
  const Value full = at(barriers());
  emit("mbarrier.arrive.expect_tx.shared.b64", {{"_"}, full, bytes});
  emit("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
       {at((stage() + first_row) * kGroupBytes), at(from), bytes, full});
}

void Ring::publish_copy(const Long& from, int first_row, const Int& rows) const {
  const Int bytes = rows * kGroupBytes;
  if (is_hopper_) return when(is_leader(), [&] { publish_own_copy(from, first_row, bytes); });
  const Int to = (stage() + first_row) * kGroupBytes;
  for_range(lane_of_warp() * kGroupBytes, bytes, 32 * kGroupBytes, [&](const Int& offset) {
    emit("cp.async.cg.shared.global",
         {at(to + offset), at(advanced(from, offset, 1)), Int(kGroupBytes)});
  });
  emit("cp.async.mbarrier.arrive.noinc.shared.b64", {at(barriers())});
}

void Ring::advance() const {
  const Bool goes_on = index_ + 1 < stages_;
  round_.set(select(goes_on, round_, 1 - round_));
  index_.set(select(goes_on, index_ + 1, 0));
}

Totals::Totals(const Variant& variant)
    : variant_(variant), values_(registers<Float>(variant.width / 2)) {
  for (const Float& value : values_) assign(value, Int(0));
}

Int Totals::first_row(const Int& warp) { return warp * 16 + lane_of_warp() / 4; }

Int Totals::first_column() { return thread_index() % 4 * 2; }

void Totals::add_block(const Matrix& a, const Matrix& b, std::span<const Float> scales) const {
  // Real gradients cancel between runs of one sign, which magnifies what was cut off each run. The
  // backend's rivals of the tapped variants err far more.
  Summing(variant_, *this, scales).add_whole_block(a, b, variant_.taps > 1 ? kBlockPieces : 1);
}

void Totals::add_pieces(const Matrix& a, const Matrix& b, const Int& pieces, const Int& run,
                        std::span<const Float> scales) const {
  const Summing summing(variant_, *this, scales);
  const int most = variant_.depth() / kPiece;
  const auto add_slowly = [&] { summing.add_piece_by_piece(a, b, pieces, most); };
  if (most < kBlockPieces) return add_slowly();
  const Int whole_run = select(equal(pieces, kBlockPieces), run, 1);
  either(
      equal(whole_run, 4), [&] { summing.add_whole_block(a, b, 4); },
      [&] {
        either(
            equal(whole_run, 2), [&] { summing.add_whole_block(a, b, 2); }, add_slowly);
      });
}

}  // namespace cudnn_shim::kernels::ptx
