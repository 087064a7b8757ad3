#include "shim/kernels/code/doubles.h"

#include "support/text.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// A thread's four terms of a piece. Which they are does not matter while both sides agree.
std::vector<Double> load_terms(const Int& row, int offset) {
  std::vector<Double> terms = registers<Double>(4);
  for (const int i : {0, 2}) emit("ld.shared.v2.f64", {list(terms, i, 2), at(row, offset + 8 * i)});
  return terms;
}

}  // namespace

void store_widened(std::string_view space, const Value& address, std::span<const Float> values) {
  for (int i = 0; i < std::ssize(values); i += 2)
    emit(concat("st.", space, ".v2.f64"),
         {at(address, 8 * i), list({widened(values[i]), widened(values[i + 1])})});
}

DoubleTotals::DoubleTotals() : values_(registers<Double>(kMostWidth / 2)) {
  for (const Double& value : values_) assign(value, Int(0));
}

void DoubleTotals::add_stage(const Int& stage, int terms, const Int& warp,
                             const Int& columns) const {
  const int pitch = bytes_of_doubles(terms);
  const Int first_row = stage + lane_of_warp() / 4 * pitch + lane_of_warp() % 4 * 32;
  const Int own_row = first_row + warp * (16 * pitch);
  for (int term = 0; term < terms; term += kPiece) {
    // The terms of two rows take turns in the registers. Volatile loads are not merged and moved.
    const std::vector<Double> rows = registers<Double>(8);
    for (int i = 0; i < 8; ++i)
      emit("ld.volatile.shared.f64", {rows[i], at(own_row, 8 * (term + i / 2 + i % 2 * pitch))});
    const std::function<void(int)> add_from = [&](int first) {
      for (const int column : {first, first + 8}) {
        const Value own = list(values_, column / 2, 4);
        const std::vector<Double> others =
            load_terms(first_row, (kTileRows + column) * pitch + 8 * term);
        emit("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64",
             {own, list(rows, 0, 8), list(others, 0, 4), own});
      }
      if (const int next = first + kPiece; next < kMostWidth)
        when(next < columns, [&] { add_from(next); });
    };
    add_from(0);
  }
}

}  // namespace cudnn_shim::kernels::ptx
