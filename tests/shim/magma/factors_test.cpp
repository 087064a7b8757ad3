// LU, Cholesky and triangular systems, alone and in batches.
#include <cmath>

#include "tests/shim/magma/rig.h"

namespace cudnn_shim::magma {
namespace {

using namespace reference;
using testing::Each;

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinite = std::numeric_limits<double>::infinity();

bool is_all_finite(const Array& a) {
  return std::ranges::all_of(a.values, [](double value) { return std::isfinite(value); });
}

struct LuFactors {
  LuFactors(Rig& rig, const Matrices& kinds, int size, bool has_pivots = true)
      : a(rig, kinds, size),
        pivots(rig, std::min(rows_of(kinds[0]), columns_of(kinds[0])), kinds, size, 2),
        infos(rig, 1, kinds, size) {
    const int m = rows_of(kinds[0]);
    const int n = columns_of(kinds[0]);
    if (size == kNoBatch) {
      rows = {std::vector<int>(has_pivots ? std::min(m, n) : 0)};
      found = {has_pivots ? rig.info_of("getrf_gpu", m, n, a.data, a.stride, rows[0].data())
                          : rig.info_of("getrf_nopiv_gpu", m, n, a.data, a.stride)};
      return;
    }
    EXPECT_EQ(has_pivots ? rig.call("magma_*getrf_batched", m, n, a.array, a.stride, pivots.array,
                                    infos.data, size, Queue())
                         : rig.call("magma_*getrf_nopiv_batched", m, n, a.array, a.stride,
                                    infos.data, size, Queue()),
              0);
    rows = has_pivots ? pivots.lists() : decltype(rows)(kinds.size());
    found = infos.firsts();
  }

  void expect_product(Rig& rig, const Matrices& kinds) {
    const Matrices factors = a.read();
    for (size_t i = 0; i < kinds.size(); ++i) {
      EXPECT_SAME_MATRIX(rig, product_of_lu(factors[i], rows[i]), kinds[i]) << "matrix " << i;
      const Array lower = with_diagonal(triangle_of(factors[i], false), 0);
      EXPECT_LE(std::ranges::max(lower.values), 1 + rig.tolerance()) << "a pivot is too small";
    }
  }

  Stored a;
  StoredIntegers pivots;
  StoredIntegers infos;
  std::vector<std::vector<int>> rows;
  std::vector<int> found;
};

std::vector<int> factor_cholesky_on_gpu(Rig& rig, Triangle triangle, const Matrices& kinds,
                                        Stored& a, int size) {
  const int n = rows_of(kinds[0]);
  if (size == kNoBatch) return {rig.info_of("potrf_gpu", triangle, n, a.data, a.stride)};
  StoredIntegers infos(rig, 1, kinds, size);
  EXPECT_EQ(
      rig.call("magma_*potrf_batched", triangle, n, a.array, a.stride, infos.data, size, Queue()),
      0);
  return infos.firsts();
}

void expect_solutions(Rig& rig, const Matrices& a, Stored& x, const Matrices& b,
                      bool is_transposed = false) {
  const Matrices solutions = x.read();
  for (size_t i = 0; i < a.size(); ++i)
    EXPECT_SAME_MATRIX(rig, matrix_product(is_transposed ? transposed(a[i]) : a[i], solutions[i]),
                       b[i]);
}

TEST_F(GpuMagma, FactorsByLu) {
  for_each_case<Shape>({{1, 1, kNoBatch},
                        {150, 150, kNoBatch},
                        {kPast20Bits, 2, kNoBatch},
                        {2, kPast20Bits, kNoBatch},
                        {1, 1, 5},
                        {33, 33, 9},
                        {20, 7, 9},
                        {7, 20, 9},
                        {90, 70, 5},
                        {520, 520, 1},
                        {2, 2, kPast20Bits},
                        {3, 2, kPast16Bits},
                        {kPast16Bits, 2, 2}},
                       [](Rig& rig, const Shape& shape) {
                         const auto [m, n, size] = shape;
                         const Matrices kinds =
                             kinds_for(size, std::bind_front(random_matrix, m, n));
                         LuFactors lu(rig, kinds, size);
                         EXPECT_THAT(lu.found, Each(0));
                         lu.expect_product(rig, kinds);
                       });
}

TEST_F(GpuMagma, FactorsByLuWithoutPivoting) {
  for_each_case<Shape>({{90, 90, kNoBatch}, {20, 20, 9}, {20, 9, 9}, {90, 70, 2}},
                       [](Rig& rig, const Shape& shape) {
                         const auto [m, n, size] = shape;
                         const Matrices kinds = kinds_for(size, [m = m, n = n](unsigned seed) {
                           return top_left(positive_definite_matrix(m, seed), m, n);
                         });
                         LuFactors lu(rig, kinds, size, false);
                         EXPECT_THAT(lu.found, Each(0));
                         lu.expect_product(rig, kinds);
                       });
}

TEST_F(GpuMagma, CompletesTheLuFactorsPastAZeroColumn) {
  for_each_case<Shape>({{3, 3, kPast16Bits},
                        {1, 1, 7},
                        {20, 20, 15},
                        {40, 40, 7},
                        {200, 200, 7},
                        {30, 12, 7},
                        {12, 30, 7},
                        {40, 40, kNoBatch},
                        {520, 520, kNoBatch},
                        {520, 520, 2}},
                       [](Rig& rig, const Shape& shape) {
                         const auto [m, n, size] = shape;
                         const int last = std::min(m, n) - 1;
                         std::vector<std::vector<int>> zeros = {
                             {last / 2}, {}, {0}, {last}, {last / 3, last / 2, last}, {}};
                         for (int j = 0; j < n; ++j) zeros.back().push_back(j);
                         zeros.resize(std::clamp(size, 1, 6));
                         Matrices kinds;
                         std::vector<int> due;
                         for (const std::vector<int>& columns : zeros) {
                           Array& a = kinds.emplace_back(random_matrix(m, n, kinds.size()));
                           for (const int j : columns) std::fill_n(&at(a, 0, j), m, 0);
                           due.push_back(columns.empty() ? 0 : columns[0] + 1);
                         }
                         LuFactors lu(rig, kinds, size);
                         EXPECT_EQ(lu.found, due);
                         lu.expect_product(rig, kinds);
                       });
}

TEST_F(GpuMagma, KeepsWhatIsNotFiniteToItsOwnLuFactors) {
  for_each_case<int>({3, 20, 100}, [](Rig& rig, int n) {
    Matrices kinds = kinds_for(4, std::bind_front(random_matrix, n, n));
    at(kinds[1], 1, 1) = kNotANumber;
    at(kinds[2], 1, 1) = kInfinite;
    std::fill_n(&at(kinds[3], 0, 1), n, kNotANumber);
    LuFactors lu(rig, kinds, 4);
    const Matrices factors = lu.a.read();
    EXPECT_SAME_MATRIX(rig, product_of_lu(factors[0], lu.rows[0]), kinds[0]);
    for (int i = 1; i < 4; ++i) {
      EXPECT_FALSE(is_all_finite(factors[i])) << i;
      const LuFactors alone(rig, {kinds[i]}, kNoBatch);
      // A caller indexes by them.
      for (const std::vector<int>& rows : {lu.rows[i], alone.rows[0]})
        EXPECT_THAT(rows, Each(testing::AllOf(testing::Ge(1), testing::Le(n)))) << i;
    }
  });
}

TEST_F(GpuMagma, SolvesByLu) {
  for_each_case<Shape>(
      {{1, 1, kNoBatch},
       {150, 7, kNoBatch},
       {2, kPast20Bits, kNoBatch},
       {1, 1, 5},
       {40, 7, 9},
       {2, 1, kPast20Bits},
       {2, kPast20Bits, 1},
       {3, kPast16Bits, 9}},
      [](Rig& rig, const Shape& shape) {
        const auto [n, count, size] = shape;
        const Matrices a = kinds_for(size, std::bind_front(invertible_matrix, n));
        const Matrices b = kinds_for(size, std::bind_front(random_matrix, n, count));
        Stored factors(rig, a, size);
        Stored x(rig, b, size);
        Stored y(rig, b, size);
        if (size == kNoBatch) {
          std::vector<int> pivots(n);
          EXPECT_EQ(rig.info_of("gesv_gpu", n, count, factors.data, factors.stride, pivots.data(),
                                x.data, x.stride),
                    0);
          EXPECT_EQ(rig.info_of("getrs_gpu", Transpose::kYes, n, count, factors.data,
                                factors.stride, pivots.data(), y.data, y.stride),
                    0);
        } else {
          StoredIntegers pivots(rig, n, a, size, 1);
          StoredIntegers infos(rig, 1, a, size);
          EXPECT_EQ(rig.call("magma_*gesv_batched", n, count, factors.array, factors.stride,
                             pivots.array, x.array, x.stride, infos.data, size, Queue()),
                    0);
          EXPECT_THAT(infos.firsts(), Each(0));
          EXPECT_EQ(rig.call("magma_*getrs_batched", Transpose::kYes, n, count, factors.array,
                             factors.stride, pivots.array, y.array, y.stride, size, Queue()),
                    0);
        }
        expect_solutions(rig, a, x, b);
        expect_solutions(rig, a, y, b, true);
      });
}

TEST_F(GpuMagma, InvertsByLu) {
  for_each_case<std::pair<int, int>>(
      {{1, kNoBatch}, {150, kNoBatch}, {1, 5}, {40, 9}, {2, kPast20Bits}},
      [](Rig& rig, const std::pair<int, int>& each) {
        const auto [n, size] = each;
        const Matrices a = kinds_for(size, std::bind_front(invertible_matrix, n));
        const Matrices identities(a.size(), identity_matrix(n));
        LuFactors lu(rig, a, size);
        if (size == kNoBatch) {
          EXPECT_EQ(
              rig.info_of("getri_gpu", n, lu.a.data, lu.a.stride, lu.rows[0].data(), nullptr, 0),
              0);
          return expect_solutions(rig, a, lu.a, identities);
        }
        Stored inverse(rig, a, size);
        EXPECT_EQ(
            rig.call("magma_*getri_outofplace_batched", n, lu.a.array, lu.a.stride, lu.pivots.array,
                     inverse.array, inverse.stride, lu.infos.data, size, Queue()),
            0);
        EXPECT_THAT(lu.infos.firsts(), Each(0));
        expect_solutions(rig, a, inverse, identities);
      });
}

TEST_F(GpuMagma, NeverSolvesOrInvertsASingularMatrixInSilence) {
  for_each_case<int>({3, 40}, [](Rig& rig, int n) {
    Matrices a = kinds_for(2, std::bind_front(invertible_matrix, n));
    std::fill_n(&at(a[0], 0, 1), n, 0);
    const Matrices b(2, random_matrix(n, 2, 0));

    Stored factors(rig, a);
    Stored x(rig, b);
    std::vector<int> pivots(n);
    EXPECT_EQ(rig.info_of("gesv_gpu", n, 2, factors.data, factors.stride, pivots.data(), x.data,
                          x.stride),
              2);
    EXPECT_EQ(x.read()[0].values, b[0].values);
    EXPECT_EQ(rig.info_of("getri_gpu", n, factors.data, factors.stride, pivots.data(), nullptr, 0),
              2);
    EXPECT_SAME_MATRIX(rig, product_of_lu(factors.read()[0], pivots), a[0]);
    // Its upper triangle is also a Cholesky factor with a zero on the diagonal.
    EXPECT_EQ(rig.info_of("potri_gpu", Triangle::kUpper, n, factors.data, factors.stride), 2);
    rig.info_of("potrs_gpu", Triangle::kUpper, n, 2, factors.data, factors.stride, x.data,
                x.stride);
    EXPECT_FALSE(is_all_finite(x.read()[0]));

    LuFactors lu(rig, a, 2);
    Stored y(rig, b, 2);
    rig.call("magma_*getrs_batched", Transpose::kNo, n, 2, lu.a.array, lu.a.stride, lu.pivots.array,
             y.array, y.stride, 2, Queue());
    EXPECT_FALSE(is_all_finite(y.read()[0]));
    EXPECT_SAME_MATRIX(rig, matrix_product(a[1], y.read()[1]), b[1]);
    Stored inverse(rig, a, 2);
    rig.call("magma_*getri_outofplace_batched", n, lu.a.array, lu.a.stride, lu.pivots.array,
             inverse.array, inverse.stride, lu.infos.data, 2, Queue());
    EXPECT_THAT(lu.infos.firsts(), testing::ElementsAre(2, 0));
    EXPECT_SAME_MATRIX(rig, matrix_product(a[1], inverse.read()[1]), identity_matrix(n));
  });
}

// As PyTorch inverts: the arrays are in pinned memory, and `info` is read only at the end.
TEST_F(GpuMagma, KeepsAFailureOfTheFactoringThroughTheInversion) {
  for_each_case<int>({5}, [](Rig& rig, int n) {
    const Matrices a = {invertible_matrix(n, 0)};
    Stored factors(rig, a);
    Stored inverse(rig, a);
    struct Pinned {
      void* factors;
      void* inverse;
      int* pivots;
      int rows[5];
      int info;
    }* pinned = nullptr;
    Queue queue = nullptr;
    ASSERT_EQ(rig.call("magma_init"), 0);
    ASSERT_EQ(rig.call("magma_malloc_pinned", &pinned, sizeof(Pinned)), 0);
    rig.call("magma_queue_create_from_cuda_internal", 0, nullptr, nullptr, nullptr, &queue, "", "",
             0);
    *pinned = {factors.data, inverse.data, pinned->rows, {}, 54321};
    const auto invert = [&](int stride) {
      rig.call("magma_*getrf_batched", n, n, &pinned->factors, stride, &pinned->pivots,
               &pinned->info, 1, queue);
      rig.call("magma_*getri_outofplace_batched", n, &pinned->factors, factors.stride,
               &pinned->pivots, &pinned->inverse, inverse.stride, &pinned->info, 1, queue);
      rig.call("magma_queue_sync_internal", queue, "", "", 0);
      return pinned->info;
    };
    EXPECT_EQ(invert(factors.stride), 0);
    expect_solutions(rig, a, inverse, {identity_matrix(n)});
    EXPECT_EQ(invert(n - 1), kNotSupported);
    rig.call("magma_queue_destroy_internal", queue, "", "", 0);
    EXPECT_EQ(rig.call("magma_free_pinned_internal", pinned, "", "", 0), 0);
  });
}

TEST_F(GpuMagma, FactorsSolvesAndInvertsByCholesky) {
  for_each_case<Shape>(
      {{1, 1, kNoBatch},
       {20, 3, kNoBatch},
       {300, 7, kNoBatch},
       {2, kPast20Bits, kNoBatch},
       {1, 1, 5},
       {9, 2, 9},
       {70, 7, 9},
       {2, 1, kPast20Bits},
       {2, kPast20Bits, 1}},
      [](Rig& rig, const Shape& shape) {
        const auto [n, count, size] = shape;
        const Matrices a = kinds_for(size, std::bind_front(positive_definite_matrix, n));
        const Matrices b = kinds_for(size, std::bind_front(random_matrix, n, count));
        for (const Triangle triangle : {Triangle::kUpper, Triangle::kLower}) {
          const bool is_upper = triangle == Triangle::kUpper;
          if (is_upper && size > kPast16Bits) continue;  // those are factored in turn
          SCOPED_TRACE(is_upper ? "upper" : "lower");
          Matrices halves;
          for (const Array& whole : a) halves.push_back(triangle_of(whole, is_upper, 7));
          const auto own_half = [&](const Array& found, const char* routine) {
            EXPECT_TRUE(triangle_of(found, is_upper, 7).values == found.values)
                << routine << " changed the other triangle";
            return triangle_of(is_upper ? transposed(found) : found, false);
          };
          Stored factors(rig, halves, size);
          EXPECT_THAT(factor_cholesky_on_gpu(rig, triangle, a, factors, size), Each(0));
          const Matrices found = factors.read();
          for (size_t i = 0; i < a.size(); ++i) {
            const Array lower = own_half(found[i], "potrf");
            EXPECT_SAME_MATRIX(rig, matrix_product(lower, transposed(lower)), a[i]);
          }
          Stored x(rig, b, size);
          EXPECT_EQ(size == kNoBatch
                        ? rig.info_of("potrs_gpu", triangle, n, count, factors.data, factors.stride,
                                      x.data, x.stride)
                        : rig.call("magma_*potrs_batched", triangle, n, count, factors.array,
                                   factors.stride, x.array, x.stride, size, Queue()),
                    0);
          expect_solutions(rig, a, x, b);
          if (size != kNoBatch) continue;
          EXPECT_EQ(rig.info_of("potri_gpu", triangle, n, factors.data, factors.stride), 0);
          const Array lower = own_half(factors.read()[0], "potri");
          const Array inverse = blend(1, with_diagonal(transposed(lower), 0), 1, lower);
          EXPECT_SAME_MATRIX(rig, matrix_product(a[0], inverse), identity_matrix(n));
        }
      });
}

// LAPACK stops at the first pivot that is NaN or not positive.
TEST_F(GpuMagma, NamesTheColumnWhereCholeskyFails) {
  for_each_case<int>({1, 3, 20, 70, 300}, [](Rig& rig, int n) {
    Matrices kinds = {positive_definite_matrix(n, 0)};
    std::vector<int> due = {0};
    const auto add = [&](Array a, int row, int column, double value) {
      at(a, row, column) = at(a, column, row) = value;
      kinds.push_back(a);
      due.push_back(row + 1);
    };
    for (const int row : {0, n / 2, n - 1}) {
      for (const double value : {kNotANumber, -1.0, -kInfinite}) add(kinds[0], row, row, value);
      if (row > 0) add(kinds[0], row, 0, kNotANumber);
      if (row > 0) add(kinds[0], row, row - 1, kInfinite);
    }
    Array indefinite = kinds[0];
    at(indefinite, n - 1, n - 1) = -1;
    add(indefinite, n / 3, n / 3, kNotANumber);
    for (const Triangle triangle : {Triangle::kUpper, Triangle::kLower}) {
      SCOPED_TRACE(triangle == Triangle::kUpper ? "upper" : "lower");
      const int size = static_cast<int>(kinds.size());
      Stored batch(rig, kinds, size);
      EXPECT_EQ(factor_cholesky_on_gpu(rig, triangle, kinds, batch, size), due);
      std::vector<int> found;
      for (const Array& kind : kinds) {
        Stored a(rig, {kind});
        found.push_back(factor_cholesky_on_gpu(rig, triangle, kinds, a, kNoBatch)[0]);
      }
      EXPECT_EQ(found, due);
    }
  });
}

void expect_triangular_solutions(Rig& rig, Side side, bool is_upper, bool is_transposed,
                                 bool is_unit, const Shape& shape) {
  const auto [n, count, size] = shape;
  const bool is_left = side == Side::kLeft;
  const int rows = is_left ? n : count;
  const int columns = is_left ? count : n;
  const Matrices a = kinds_for(size, [n = n](unsigned seed) {
    return blend(1.0 / 32, positive_definite_matrix(n, seed), 0, Array({n, n}));
  });
  const Matrices b = kinds_for(size, std::bind_front(random_matrix, rows, columns));
  Stored triangles(rig, a, size);
  Stored x(rig, b, size);
  const auto solve = [&, size = size](auto alpha) {
    const auto call = [&](const char* name, void* matrix, void* sides, auto... more) {
      rig.call(name, side, is_upper ? Triangle::kUpper : Triangle::kLower,
               is_transposed ? Transpose::kYes : Transpose::kNo,
               is_unit ? Diagonal::kUnit : Diagonal::kGeneral, rows, columns, alpha, matrix,
               triangles.stride, sides, x.stride, more...);
    };
    if (size != kNoBatch)
      return call("magmablas_*trsm_batched", triangles.array, x.array, size, Queue());
    call(is_unit ? "magma_*trsm" : "magma_*trsm_v1", triangles.data, x.data, Queue());
  };
  rig.is_double() ? solve(2.0) : solve(2.0F);
  const Matrices found = x.read();
  for (size_t i = 0; i < a.size(); ++i) {
    Array t = triangle_of(is_unit ? with_diagonal(a[i], 1) : a[i], is_upper);
    if (is_transposed) t = transposed(t);
    EXPECT_SAME_MATRIX(rig, is_left ? matrix_product(t, found[i]) : matrix_product(found[i], t),
                       blend(1, b[i], 1, b[i]));
  }
}

TEST_F(GpuMagma, SolvesTriangularSystemsOfEveryForm) {
  for_each_case<Shape>(
      {{1, 1, kNoBatch}, {70, 5, kNoBatch}, {70, 5, 9}}, [](Rig& rig, const Shape& shape) {
        for (unsigned form = 0; form < 16; ++form) {
          SCOPED_TRACE(form);
          expect_triangular_solutions(rig, (form & 1U) != 0 ? Side::kLeft : Side::kRight,
                                      (form & 2U) != 0, (form & 4U) != 0, (form & 8U) != 0, shape);
        }
      });
}

TEST_F(GpuMagma, SolvesLongTriangularSystems) {
  for_each_case<Shape>({{2, kPast20Bits, kNoBatch}, {2, kPast20Bits, 1}, {2, 1, kPast20Bits}},
                       [](Rig& rig, const Shape& shape) {
                         for (const Side side : {Side::kLeft, Side::kRight})
                           expect_triangular_solutions(rig, side, true, false, false, shape);
                       });
}

}  // namespace
}  // namespace cudnn_shim::magma
