// MAGMA's routines in terms of a Call. Each returns LAPACK's `info`.
#pragma once

#include "shim/magma/call.h"

namespace cudnn_shim::magma {

struct Triangular {
  Side side;
  Triangle triangle;
  Transpose transpose;
  Diagonal diagonal;
};

// cuSOLVER lets NaN pass as a pivot, where LAPACK names its column. This amends what it reported.
int cholesky_info(int reported, std::span<const double> diagonal_of_factor);

// Pivots and the reflectors' factors may be in any memory. Null pivots mean no pivoting.
int factor_lu(Call& call, int m, int n, Matrix a, int* pivots);
int solve_lu(Call& call, Transpose transpose, int n, int count, Matrix a, const int* pivots,
             Matrix b);
int invert_lu(Call& call, int n, Matrix a, const int* pivots);
int factor_cholesky(Call& call, Triangle triangle, int n, Matrix a);
int solve_cholesky(Call& call, Triangle triangle, int n, int count, Matrix a, Matrix b);
int invert_cholesky(Call& call, Triangle triangle, int n, Matrix a);
int solve_triangular(Call& call, Triangular form, int m, int n, double alpha, Matrix a, Matrix b);
int factor_qr(Call& call, int m, int n, Matrix a, void* factors);
int form_q(Call& call, int m, int n, int k, Matrix a, const void* factors);
int solve_least_squares(Call& call, Transpose transpose, int m, int n, int count, Matrix a,
                        Matrix b);

int symmetric_eigenvalues(Call& call, Vectors vectors, Triangle triangle, int n, Matrix a,
                          void* values);
// The matrices of these two are on the host.
int eigenvalues(Call& call, Vectors left, Vectors right, int n, Matrix a, void* real,
                void* imaginary, Matrix vectors);
int singular_values(Call& call, Vectors vectors, int m, int n, Matrix a, void* values, Matrix u,
                    Matrix vt);

// `infos` has one for each matrix, in memory that the GPU can write.
namespace batch {
int factor_lu(Call& call, int m, int n, Matrix a, int** pivots, int* infos, int size);
int solve_lu(Call& call, Transpose transpose, int n, int count, Matrix a, int** pivots, Matrix b,
             int size);
int invert_lu(Call& call, int n, Matrix a, int** pivots, Matrix inverse, int* infos, int size);
int factor_cholesky(Call& call, Triangle triangle, int n, Matrix a, int* infos, int size);
int solve_cholesky(Call& call, Triangle triangle, int n, int count, Matrix a, Matrix b, int size);
int solve_triangular(Call& call, Triangular form, int m, int n, double alpha, Matrix a, Matrix b,
                     int size);

int fill_with_nan(Call& call, int m, int n, Matrix b, int size);
int with_nothing_to_do(int* infos, int size);
}  // namespace batch

}  // namespace cudnn_shim::magma
