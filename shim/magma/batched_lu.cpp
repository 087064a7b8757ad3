// LU factors of many matrices of one size.
//
// cuBLAS has batches only of square matrices, and leaves the factors of a singular one incomplete,
// where LAPACK and MAGMA go on past a zero pivot. Such matrices are factored one by one.
#include <algorithm>
#include <cmath>

#include "shim/magma/packed.h"
#include "shim/magma/routines.h"

namespace cudnn_shim::magma::batch {
namespace {

// Up to so many elements, the host has factored a matrix before a call of cuSOLVER would be over.
constexpr size_t kMostElementsForHost = 64 * 64;
// Beyond this order a batch is no faster than its matrices in turn.
constexpr int kLargestBatchedOrder = 512;
// For the copy of the matrices that is kept while cuBLAS overwrites them.
constexpr size_t kMostCopiedBytes = size_t{128} << 20U;

// Gaussian elimination of a matrix without gaps. Null pivots mean no pivoting.
template <class Number>
int eliminate(int m, int n, Number* a, int* pivots) {
  int info = 0;
  for (int k = 0; k < std::min(m, n); ++k) {
    Number* column = a + k * m;
    if (pivots != nullptr) {
      const auto row =
          std::max_element(column + k, column + m,
                           [](Number x, Number y) { return std::abs(x) < std::abs(y); }) -
          column;
      pivots[k] = static_cast<int>(row) + 1;
      for (int j = 0; j < n; ++j) std::swap(a[j * m + k], a[j * m + row]);
    }
    if (column[k] != 0) {
      for (int i = k + 1; i < m; ++i) column[i] /= column[k];
    } else if (info == 0) {
      info = k + 1;
    }
    for (int j = k + 1; j < n; ++j) {
      for (int i = k + 1; i < m; ++i) a[j * m + i] -= column[i] * a[j * m + k];
    }
  }
  return info;
}

// As many matrices as are copied at once.
class LuPiece {
 public:
  LuPiece(Call& call, int m, int n, Matrix a, int** pivots, int size)
      : call_(call),
        m_(m),
        n_(n),
        a_(a),
        pivots_(pivots),
        size_(size),
        infos_(size),
        waiting_(addresses_in(a.data, size)) {}

  std::vector<int> factor() {
    if (m_ == n_ && n_ <= kLargestBatchedOrder) factor_all_but_the_singular();
    if (std::ranges::all_of(waiting_, std::logical_not<>())) return infos_;
    if (static_cast<size_t>(m_) * n_ > kMostElementsForHost) {
      factor_in_turn();
    } else if (call_.is_double()) {
      factor_on_host<double>();
    } else {
      factor_on_host<float>();
    }
    return infos_;
  }

 private:
  Packed packed_matrices() const { return {call_, call_.bytes(1), m_, n_, size_}; }
  Packed packed_pivots() const { return {call_, sizeof(int), std::min(m_, n_), 1, size_}; }

  void factor_all_but_the_singular() {
    const Packed originals = packed_matrices();
    const Packed pivots = packed_pivots();
    const GpuMemory infos = allocate_integers(size_);
    originals.gather(a_);
    call_.blas(&Blas::SgetrfBatched, &Blas::DgetrfBatched, n_, a_.data, a_.stride,
               static_cast<int*>(pivots_ != nullptr ? pivots.data() : nullptr), integers(infos),
               size_);
    if (pivots_ != nullptr) pivots.scatter({pivots_, 0});
    infos_ = on_host<int>(infos.get(), size_);
    for (int i = 0; i < size_; ++i) {
      if (infos_[i] == 0) waiting_[i] = nullptr;
    }
    originals.scatter({on_gpu(waiting_).get(), a_.stride});
  }

  void factor_in_turn() {
    const Addresses pivots = pivots_ != nullptr ? addresses_in(pivots_, size_) : Addresses(size_);
    for (int i = 0; i < size_; ++i) {
      if (waiting_[i] != nullptr)
        infos_[i] =
            magma::factor_lu(call_, m_, n_, {waiting_[i], a_.stride}, static_cast<int*>(pivots[i]));
    }
  }

  template <class Number>
  void factor_on_host() {
    const Packed matrices = packed_matrices();
    const Packed pivots = packed_pivots();
    matrices.gather(a_);
    if (pivots_ != nullptr) pivots.gather({pivots_, 0});
    std::vector<Number> numbers = matrices.read<Number>();
    std::vector<int> rows = pivots.read<int>();
    for (size_t i = 0; i < waiting_.size(); ++i) {
      if (waiting_[i] != nullptr)
        infos_[i] = eliminate(m_, n_, &numbers[i * m_ * n_],
                              pivots_ != nullptr ? &rows[i * std::min(m_, n_)] : nullptr);
    }
    matrices.write(numbers);
    matrices.scatter(a_);
    pivots.write(rows);
    if (pivots_ != nullptr) pivots.scatter({pivots_, 0});
  }

  Call& call_;
  int m_;
  int n_;
  Matrix a_;
  int** pivots_;
  int size_;
  std::vector<int> infos_;
  Addresses waiting_;  // null for each matrix that is done
};

}  // namespace

int factor_lu(Call& call, int m, int n, Matrix a, int** pivots, int* infos, int size) {
  require_shape(m, n, a);
  if (m == 0 || n == 0) return with_nothing_to_do(infos, size);
  const auto most = std::clamp<size_t>(kMostCopiedBytes / call.bytes(m, n), 1, kLongestPiece);
  in_pieces(size, static_cast<int>(most), [&](int first, int length) {
    const std::vector<int> found = LuPiece(call, m, n, from_matrix(first, a),
                                           pivots != nullptr ? pivots + first : nullptr, length)
                                       .factor();
    copy_bytes(infos + first, found.data(), length * sizeof(int));
  });
  return 0;
}

}  // namespace cudnn_shim::magma::batch
