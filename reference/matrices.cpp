#include "reference/matrices.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace cudnn_shim::reference {
namespace {

template <class Element>
Array matrix_from(int rows, int columns, Element element) {
  Array result({columns, rows});
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) at(result, i, j) = element(i, j);
  }
  return result;
}

// A whole number well above the norm of a random matrix.
double outweighing(int order) { return std::ceil(4 * std::sqrt(order)); }

}  // namespace

Array random_matrix(int rows, int columns, unsigned seed) {
  std::minstd_rand random(seed + 1);
  random.discard(2);
  return matrix_from(rows, columns, [&](int, int) { return (random() % 8192 + 0.5) / 8192 - 0.5; });
}

Array positive_definite_matrix(int order, unsigned seed) {
  const Array a = random_matrix(order, order, seed);
  return matrix_from(order, order, [&](int i, int j) {
    return at(a, i, j) + at(a, j, i) + (i == j ? outweighing(order) : 0);
  });
}

Array invertible_matrix(int order, unsigned seed) {
  Array a = random_matrix(order, order, seed);
  for (int j = 0; j < order; ++j)
    at(a, static_cast<int>((j + seed + 1) % order), j) += outweighing(order);
  return a;
}

Array identity_matrix(int order) { return with_diagonal(Array({order, order}), 1); }

Array diagonal_matrix(const Array& diagonal) {
  const auto order = static_cast<int>(diagonal.size());
  return matrix_from(order, order, [&](int i, int j) { return i == j ? diagonal[i] : 0; });
}

Array matrix_product(const Array& a, const Array& b) {
  Array result({columns_of(b), rows_of(a)});
  for (int j = 0; j < columns_of(b); ++j) {
    for (int k = 0; k < rows_of(b); ++k) {
      const double factor = at(b, k, j);
      for (int i = 0; i < rows_of(a); ++i) at(result, i, j) += at(a, i, k) * factor;
    }
  }
  return result;
}

Array transposed(const Array& a) {
  return matrix_from(columns_of(a), rows_of(a), [&](int i, int j) { return at(a, j, i); });
}

Array top_left(const Array& a, int rows, int columns) {
  return matrix_from(rows, columns, [&](int i, int j) { return at(a, i, j); });
}

Array triangle_of(Array a, bool is_upper, double fill) {
  for (int j = 0; j < columns_of(a); ++j) {
    for (int i = 0; i < rows_of(a); ++i) {
      if (is_upper ? i > j : i < j) at(a, i, j) = fill;
    }
  }
  return a;
}

Array with_diagonal(Array a, double value) {
  for (int i = 0; i < std::min(rows_of(a), columns_of(a)); ++i) at(a, i, i) = value;
  return a;
}

Array product_of_lu(const Array& factors, std::span<const int> pivots) {
  const int thin = std::min(rows_of(factors), columns_of(factors));
  Array a = matrix_product(
      with_diagonal(triangle_of(top_left(factors, rows_of(factors), thin), false), 1),
      triangle_of(top_left(factors, thin, columns_of(factors)), true));
  for (int k = static_cast<int>(pivots.size()) - 1; k >= 0; --k) {
    if (pivots[k] <= k || pivots[k] > rows_of(a))
      return Array(a.dims, std::numeric_limits<double>::quiet_NaN());
    for (int j = 0; j < columns_of(a); ++j) std::swap(at(a, k, j), at(a, pivots[k] - 1, j));
  }
  return a;
}

Array repeated(const std::vector<Array>& matrices, int count) {
  Array result({columns_of(matrices[0]) * count, rows_of(matrices[0])});
  auto next = result.values.begin();
  for (int i = 0; i < count; ++i)
    next = std::ranges::copy(matrices[i % matrices.size()].values, next).out;
  return result;
}

double largest_error(const Array& actual, const Array& expected) {
  constexpr double kWorst = std::numeric_limits<double>::infinity();
  if (actual.dims != expected.dims) return kWorst;
  double error = 0;
  double scale = std::numeric_limits<double>::min();
  for (size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    if (!std::isfinite(difference)) return kWorst;
    error = std::max(error, difference);
    scale = std::max(scale, std::abs(expected[i]));
  }
  return error / scale;
}

}  // namespace cudnn_shim::reference
