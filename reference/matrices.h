// Matrices, stored column by column as LAPACK has them. Their dimensions are {columns, rows}.
#pragma once

#include <span>

#include "reference/array.h"

namespace cudnn_shim::reference {

inline int rows_of(const Array& a) { return a.dims[1]; }
inline int columns_of(const Array& a) { return a.dims[0]; }
inline double& at(Array& a, int row, int column) {
  return a[static_cast<size_t>(column) * rows_of(a) + row];
}
inline double at(const Array& a, int row, int column) {
  return a[static_cast<size_t>(column) * rows_of(a) + row];
}

// A float holds each element of these exactly.
Array random_matrix(int rows, int columns, unsigned seed);
// Symmetric, and with a diagonal that outweighs the rest.
Array positive_definite_matrix(int order, unsigned seed);
// Well conditioned, but only with pivoting.
Array invertible_matrix(int order, unsigned seed);
Array identity_matrix(int order);
Array diagonal_matrix(const Array& diagonal);

Array matrix_product(const Array& a, const Array& b);
Array transposed(const Array& a);
Array top_left(const Array& a, int rows, int columns);
// With `fill` beyond the diagonal.
Array triangle_of(Array a, bool is_upper, double fill = 0);
Array with_diagonal(Array a, double value);

// P L U, from the factors and pivots that getrf leaves.
Array product_of_lu(const Array& factors, std::span<const int> pivots);

// So many matrices side by side, going round the given ones.
Array repeated(const std::vector<Array>& matrices, int count);

// The largest difference, as a fraction of the largest expected value. Unlike a norm, it shows one
// wrong element among millions.
double largest_error(const Array& actual, const Array& expected);

}  // namespace cudnn_shim::reference
