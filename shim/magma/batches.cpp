// Many matrices of one size.
#include <algorithm>

#include "shim/magma/packed.h"
#include "shim/magma/routines.h"

namespace cudnn_shim::magma::batch {
namespace {

// MAGMA has an array of addresses, and cuBLAS one block.
Packed gathered_pivots(Call& call, int n, int** pivots, int size) {
  Packed packed(call, sizeof(int), n, 1, size);
  packed.gather({pivots, 0});
  return packed;
}

// Calls `work` for each piece of the right-hand sides, which lie `step` bytes apart.
void for_sides(int count, size_t step, Matrix b, int size,
               const std::function<void(Matrix piece, int length)>& work) {
  in_pieces(count, kLongestPiece, [&](int first, int length) {
    if (first == 0) return work(b, length);
    Addresses moved = addresses_in(b.data, size);
    for (void*& address : moved) address = static_cast<char*>(address) + first * step;
    work({on_gpu(moved).get(), b.stride}, length);
  });
}

// cuSOLVER's batches work in the lower triangle even when they factor the upper one. MAGMA's have
// only the lower, so speed is of no concern.
int factor_upper_in_turn(Call& call, int n, Matrix a, int* infos, int size) {
  require(size >= 0);
  std::vector<int> found;
  for (void* matrix : addresses_in(a.data, size))
    found.push_back(magma::factor_cholesky(call, Triangle::kUpper, n, {matrix, a.stride}));
  copy_bytes(infos, found.data(), size * sizeof(int));
  return 0;
}

}  // namespace

int with_nothing_to_do(int* infos, int size) {
  require(size >= 0);
  copy_bytes(infos, std::vector<int>(size).data(), size * sizeof(int));
  return 0;
}

int solve_lu(Call& call, Transpose transpose, int n, int count, Matrix a, int** pivots, Matrix b,
             int size) {
  require_shape(n, n, a);
  require_shape(n, count, b);
  if (n == 0) return 0;
  in_pieces(size, kLongestPiece, [&](int first, int length) {
    const Packed given = gathered_pivots(call, n, pivots + first, length);
    for_sides(count, call.bytes(b.stride), from_matrix(first, b), length,
              [&](Matrix sides, int width) {
                int info = 0;
                call.blas(&Blas::SgetrsBatched, &Blas::DgetrsBatched, code_of(transpose), n, width,
                          from_matrix(first, a).data, a.stride, static_cast<int*>(given.data()),
                          sides.data, b.stride, &info, length);
                require(info == 0);
              });
  });
  return 0;
}

// MAGMA never writes `infos`, so a caller may look at it only after both the factoring and this.
// A failure of the factoring must therefore stay there.
int invert_lu(Call& call, int n, Matrix a, int** pivots, Matrix inverse, int* infos, int size) {
  require_shape(n, n, a);
  require_shape(n, n, inverse);
  if (n == 0) return with_nothing_to_do(infos, size);
  in_pieces(size, kLongestPiece, [&](int first, int length) {
    const std::vector<int> before = on_host<int>(infos + first, length);
    call.blas(&Blas::SgetriBatched, &Blas::DgetriBatched, n, from_matrix(first, a).data, a.stride,
              static_cast<int*>(gathered_pivots(call, n, pivots + first, length).data()),
              from_matrix(first, inverse).data, inverse.stride, infos + first, length);
    std::vector<int> after = on_host<int>(infos + first, length);
    std::ranges::transform(before, after, after.begin(),
                           [](int old, int found) { return is_error(old) ? old : found; });
    copy_bytes(infos + first, after.data(), length * sizeof(int));
  });
  return 0;
}

int factor_cholesky(Call& call, Triangle triangle, int n, Matrix a, int* infos, int size) {
  require_shape(n, n, a);
  if (n == 0) return with_nothing_to_do(infos, size);
  if (triangle == Triangle::kUpper) return factor_upper_in_turn(call, n, a, infos, size);
  in_pieces(size, kLongestPiece, [&](int first, int length) {
    const Matrix piece = from_matrix(first, a);
    call.solver(&Solver::DnSpotrfBatched, &Solver::DnDpotrfBatched, code_of(triangle), n,
                static_cast<void**>(piece.data), a.stride, infos + first, length);
    const std::vector<double> diagonals = diagonals_of(call, n, piece, length);
    std::vector<int> found = on_host<int>(infos + first, length);
    for (size_t i = 0; i < found.size(); ++i)
      found[i] = cholesky_info(found[i], std::span(diagonals).subspan(i * n, n));
    copy_bytes(infos + first, found.data(), length * sizeof(int));
  });
  return 0;
}

// cuSOLVER's own takes only one column.
int solve_cholesky(Call& call, Triangle triangle, int n, int count, Matrix a, Matrix b, int size) {
  const bool is_lower = triangle == Triangle::kLower;
  for (const bool is_transposed : {!is_lower, is_lower}) {
    const Transpose transpose = is_transposed ? Transpose::kYes : Transpose::kNo;
    solve_triangular(call, {Side::kLeft, triangle, transpose, Diagonal::kGeneral}, n, count, 1, a,
                     b, size);
  }
  return 0;
}

int solve_triangular(Call& call, Triangular form, int m, int n, double alpha, Matrix a, Matrix b,
                     int size) {
  require_shape(m, n, b);
  if (m == 0 || n == 0) return 0;
  const bool is_left = form.side == Side::kLeft;
  in_pieces(size, kLongestPiece, [&](int first, int length) {
    for_sides(is_left ? n : m, call.bytes(is_left ? b.stride : 1), from_matrix(first, b), length,
              [&](Matrix sides, int width) {
                call.blas(&Blas::StrsmBatched, &Blas::DtrsmBatched, code_of(form.side),
                          code_of(form.triangle), code_of(form.transpose), code_of(form.diagonal),
                          is_left ? m : width, is_left ? width : n, call.scalar(alpha),
                          from_matrix(first, a).data, a.stride, sides.data, b.stride, length);
              });
  });
  return 0;
}

// It allocates nothing on the GPU, whose memory may have run out.
int fill_with_nan(Call& call, int m, int n, Matrix b, int size) {
  constexpr unsigned char kOfNan = 0xff;
  require_shape(m, n, b);
  require(size >= 0);
  const int runs = b.stride == m ? 1 : n;
  for (void* matrix : addresses_in(b.data, size)) {
    for (int run = 0; run < runs; ++run)
      check_driver(
          driver_with_context().cuMemsetD8Async(from_column(call, run, {matrix, b.stride}).data,
                                                kOfNan, call.bytes(m, n) / runs, nullptr));
  }
  return 0;
}

}  // namespace cudnn_shim::magma::batch
