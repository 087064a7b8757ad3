// Feeding the Tensor Cores. Eight warps fill rings of shared memory, and two teams multiply.
#pragma once

#include "shim/kernels/arguments.h"
#include "shim/kernels/code/ptx.h"
#include "shim/kernels/variant.h"

namespace cudnn_shim::kernels::ptx {

inline constexpr int kBlockPieces = 4;
inline constexpr int kTeamWarps = 4;
inline constexpr int kMultiplyingWarps = 2 * kTeamWarps;
inline constexpr int kFeedingWarps = kProductThreads / 32 - kMultiplyingWarps;

// Calls one of the two, with the warp's number among its kind.
void take_role(const Variant& variant, const std::function<void(const Int& warp)>& multiply,
               const std::function<void(const Int& warp)>& feed);

// Tensor Cores read shared memory by another way than stores reach it. The warp that has stored may
// call this, or else the one that has waited for it.
void show_stores_to_tensor_cores(const Variant& variant);

// Each stage has two barriers: one says that it is full, and one that it is free. The block must
// synchronize before they are used.
class Ring {
 public:
  struct Counts {
    Int stages;
    Int filling_warps;
    Int draining_warps;
  };
  // `number` is 0 or 1, and `start` an address.
  Ring(const Variant& variant, int number, const Int& start, const Int& stage_rows,
       const Counts& counts);

  // In rows of 16 bytes.
  Int stage() const { return start_ + index_ * stage_rows_; }
  void await_free() const { await(8, 1 - round_); }
  void await_full() const { await(0, round_); }
  // For a whole warp that has stored its share, or has read all that it needs.
  void publish() const { arrive(0); }
  void release() const { arrive(8); }
  // For the one warp that fills the ring from global memory.
  void publish_copy(const Long& from) const { publish_copy(from, 0, stage_rows_); }
  void publish_copy(const Long& from, int first_row, const Int& rows) const;
  // For a thread of a Hopper, which counts as a filling warp.
  void publish_own_copy(const Long& from, const Int& first_row, const Int& bytes) const;
  static int arrivals_of_copy(const Variant& variant) { return variant.is_hopper ? 1 : 32; }
  void advance() const;

 private:
  Int barriers() const { return first_barriers_ + index_ * 16; }
  Bool is_leader() const;
  void await(int barrier, const Int& round) const;
  void arrive(int barrier) const;

  bool is_hopper_;
  Int first_barriers_;
  Int start_;
  Int stage_rows_;
  Int stages_;
  Variable<Int> index_{0};
  Variable<Int> round_{0};
};

// An operand in shared memory: planes of 16-byte rows, the high part and the low of each group in
// turn. The sum runs over its lanes, or else over its rows.
struct Matrix {
  Int start;  // in such rows
  Int plane_rows;
  bool sums_rows;
};

// A thread's part of its team's rows: two neighbouring columns of every eight, in two rows.
class Totals {
 public:
  explicit Totals(const Variant& variant);

  int size() const { return static_cast<int>(values_.size()); }
  const Float& operator[](int i) const { return values_[i]; }
  // A total's place in the tile is the thread's first, plus one of its own.
  static Int first_row(const Int& warp);
  static Int first_column();
  static int row_of(int i) { return i / 2 % 2; }  // eight apart
  static int column_of(int i) { return i / 4 * 8 + i % 2; }

  // Both add a product, times a scale for each of the two rows. Tensor Cores cut their sums off
  // instead of rounding them, so these leave them after each block, or each `run` of pieces.
  void add_block(const Matrix& a, const Matrix& b, std::span<const Float> scales) const;
  void add_pieces(const Matrix& a, const Matrix& b, const Int& pieces, const Int& run,
                  std::span<const Float> scales) const;

 private:
  Variant variant_;
  std::vector<Float> values_;
};

}  // namespace cudnn_shim::kernels::ptx
