// Factorizations of one matrix, and what is solved with them.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "shim/magma/packed.h"
#include "shim/magma/routines.h"

namespace cudnn_shim::magma {
namespace {

std::vector<double> diagonal_of(Call& call, int n, Matrix a) {
  return diagonals_of(call, n, {on_gpu(Addresses{a.data}).get(), a.stride}, 1);
}

// A triangular factor has no inverse then, and LAPACK leaves it as it is.
int first_zero_on_diagonal(Call& call, int n, Matrix a) {
  return first_column_where(diagonal_of(call, n, a), [](double value) { return value == 0; });
}

GpuMemory reflect(Call& call, int m, int n, Matrix a) {
  int size = 0;
  call.solver(&Solver::DnSgeqrf_bufferSize, &Solver::DnDgeqrf_bufferSize, m, n, a.data, a.stride,
              &size);
  GpuMemory factors = call.allocate(std::min(m, n));
  call.solver(&Solver::DnSgeqrf, &Solver::DnDgeqrf, m, n, a.data, a.stride, factors.get(),
              call.allocate(size).get(), size, call.report());
  return factors;
}

template <class Number, class Multiply>
void multiply_by_q(Call& call, Multiply multiply, int m, int count, int k, Matrix a,
                   const void* factors, Matrix b) {
  int size = 0;
  call.solver(&Solver::DnSormqr_bufferSize, &Solver::DnDormqr_bufferSize, cusolver::kLeft,
              cusolver::kTransposed, m, count, k, a.data, a.stride, factors, b.data, b.stride,
              &size);
  call.solver(multiply, multiply, cusolver::kLeft, cusolver::kTransposed, m, count, k,
              static_cast<const Number*>(a.data), a.stride, static_cast<const Number*>(factors),
              static_cast<Number*>(b.data), b.stride,
              static_cast<Number*>(call.allocate(size).get()), size, call.report());
}

}  // namespace

int cholesky_info(int reported, std::span<const double> diagonal_of_factor) {
  const int nan =
      first_column_where(diagonal_of_factor, [](double x) -> bool { return std::isnan(x); });
  return nan > 0 && (reported == 0 || nan < reported) ? nan : reported;
}

int factor_lu(Call& call, int m, int n, Matrix a, int* pivots) {
  require_shape(m, n, a);
  if (m == 0 || n == 0) return 0;
  int size = 0;
  call.solver(&Solver::DnSgetrf_bufferSize, &Solver::DnDgetrf_bufferSize, m, n, a.data, a.stride,
              &size);
  const GpuMemory found = pivots != nullptr ? allocate_integers(std::min(m, n)) : nullptr;
  call.solver(&Solver::DnSgetrf, &Solver::DnDgetrf, m, n, a.data, a.stride,
              call.allocate(size).get(), integers(found), call.report());
  if (found) copy_bytes(pivots, found.get(), std::min(m, n) * sizeof(int));
  return call.reported();
}

int solve_lu(Call& call, Transpose transpose, int n, int count, Matrix a, const int* pivots,
             Matrix b) {
  require_shape(n, n, a);
  require_shape(n, count, b);
  if (n == 0) return 0;
  const GpuMemory rows = on_gpu(pivots, n * sizeof(int));
  in_pieces(count, kLongestPiece, [&](int first, int length) {
    call.solver(&Solver::DnSgetrs, &Solver::DnDgetrs, code_of(transpose), n, length, a.data,
                a.stride, integers(rows), from_column(call, first, b).data, b.stride,
                call.report());
  });
  return 0;
}

// cuSOLVER has no such routine, so this solves for the identity.
int invert_lu(Call& call, int n, Matrix a, const int* pivots) {
  require_shape(n, n, a);
  if (n == 0) return 0;
  if (const int column = first_zero_on_diagonal(call, n, a); column > 0) return column;
  std::vector<char> identity(call.bytes(n, n));
  for (size_t i = 0; i < static_cast<size_t>(n); ++i)
    std::memcpy(&identity[call.bytes(i, n + 1)], call.scalar(1), call.bytes(1));
  const GpuMemory inverse = on_gpu(identity.data(), identity.size());
  const int info = solve_lu(call, Transpose::kNo, n, n, a, pivots, {inverse.get(), n});
  const double zero = 0;  // the same bits in both precisions
  call.blas(&Blas::Sgeam, &Blas::Dgeam, cusolver::kPlain, cusolver::kPlain, n, n, call.scalar(1),
            inverse.get(), n, &zero, inverse.get(), n, a.data, a.stride);
  return info;
}

int factor_cholesky(Call& call, Triangle triangle, int n, Matrix a) {
  require_shape(n, n, a);
  if (n == 0) return 0;
  int size = 0;
  call.solver(&Solver::DnSpotrf_bufferSize, &Solver::DnDpotrf_bufferSize, code_of(triangle), n,
              a.data, a.stride, &size);
  call.solver(&Solver::DnSpotrf, &Solver::DnDpotrf, code_of(triangle), n, a.data, a.stride,
              call.allocate(size).get(), size, call.report());
  return cholesky_info(call.reported(), diagonal_of(call, n, a));
}

int solve_cholesky(Call& call, Triangle triangle, int n, int count, Matrix a, Matrix b) {
  require_shape(n, n, a);
  require_shape(n, count, b);
  if (n == 0) return 0;
  in_pieces(count, kLongestPiece, [&](int first, int length) {
    call.solver(&Solver::DnSpotrs, &Solver::DnDpotrs, code_of(triangle), n, length, a.data,
                a.stride, from_column(call, first, b).data, b.stride, call.report());
  });
  return 0;
}

int invert_cholesky(Call& call, Triangle triangle, int n, Matrix a) {
  require_shape(n, n, a);
  if (n == 0) return 0;
  if (const int column = first_zero_on_diagonal(call, n, a); column > 0) return column;
  int size = 0;
  call.solver(&Solver::DnSpotri_bufferSize, &Solver::DnDpotri_bufferSize, code_of(triangle), n,
              a.data, a.stride, &size);
  call.solver(&Solver::DnSpotri, &Solver::DnDpotri, code_of(triangle), n, a.data, a.stride,
              call.allocate(size).get(), size, call.report());
  return call.reported();
}

int solve_triangular(Call& call, Triangular form, int m, int n, double alpha, Matrix a, Matrix b) {
  require_shape(m, n, b);
  if (m == 0 || n == 0) return 0;
  const bool is_left = form.side == Side::kLeft;
  in_pieces(is_left ? n : m, kLongestPiece, [&](int first, int length) {
    call.blas(&Blas::Strsm_v2, &Blas::Dtrsm_v2, code_of(form.side), code_of(form.triangle),
              code_of(form.transpose), code_of(form.diagonal), is_left ? m : length,
              is_left ? length : n, call.scalar(alpha), a.data, a.stride,
              from_column(call, first, {b.data, is_left ? b.stride : 1}).data, b.stride);
  });
  return 0;
}

int factor_qr(Call& call, int m, int n, Matrix a, void* factors) {
  require_shape(m, n, a);
  if (m == 0 || n == 0) return 0;
  copy_bytes(factors, reflect(call, m, n, a).get(), call.bytes(std::min(m, n)));
  return call.reported();
}

int form_q(Call& call, int m, int n, int k, Matrix a, const void* factors) {
  require_shape(m, n, a);
  require(k >= 0 && k <= n && n <= m);
  if (n == 0) return 0;
  const GpuMemory tau = on_gpu(factors, call.bytes(k));
  int size = 0;
  call.solver(&Solver::DnSorgqr_bufferSize, &Solver::DnDorgqr_bufferSize, m, n, k, a.data, a.stride,
              tau.get(), &size);
  call.solver(&Solver::DnSorgqr, &Solver::DnDorgqr, m, n, k, a.data, a.stride, tau.get(),
              call.allocate(size).get(), size, call.report());
  return call.reported();
}

// MAGMA has no other cases either. The rows of b below the solution are left with the residual.
int solve_least_squares(Call& call, Transpose transpose, int m, int n, int count, Matrix a,
                        Matrix b) {
  require(transpose == Transpose::kNo && m >= n);
  require_shape(m, n, a);
  require_shape(m, count, b);
  if (n == 0 || count == 0) return 0;
  const GpuMemory factors = reflect(call, m, n, a);
  in_pieces(count, kLongestPiece, [&](int first, int length) {
    const Matrix sides = from_column(call, first, b);
    if (call.is_double()) {
      multiply_by_q<double>(call, &Solver::DnDormqr, m, length, n, a, factors.get(), sides);
    } else {
      multiply_by_q<float>(call, &Solver::DnSormqr, m, length, n, a, factors.get(), sides);
    }
  });
  solve_triangular(call, {Side::kLeft, Triangle::kUpper, Transpose::kNo, Diagonal::kGeneral}, n,
                   count, 1, a, b);
  return call.reported();
}

}  // namespace cudnn_shim::magma
