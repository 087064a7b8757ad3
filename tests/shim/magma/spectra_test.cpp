// What is made of orthogonal factors: QR, least squares, eigenvalues and singular values.
#include <cmath>

#include "tests/shim/magma/rig.h"

namespace cudnn_shim::magma {
namespace {

using namespace reference;
using Extent = std::pair<int, int>;

// A matrix in the host's memory, with a row between its columns.
struct OnHost {
  OnHost(const Rig& rig, const Array& a)
      : stride(rows_of(a) + 1), layout{rig.type(), a.dims, {stride, 1}}, bytes(layout.bytes()) {
    layout.store(a, bytes.data());
  }
  OnHost(const Rig& rig, int rows, int columns) : OnHost(rig, Array({columns, rows})) {}

  void* data() { return bytes.data(); }
  Array read() const { return layout.load(bytes.data()); }

  int stride;
  Layout layout;
  std::vector<char> bytes;
};

void expect_orthonormal_columns(Rig& rig, const Array& q) {
  EXPECT_SAME_MATRIX(rig, matrix_product(transposed(q), q), identity_matrix(columns_of(q)));
}

TEST_F(GpuMagma, FactorsByQr) {
  for_each_case<Extent>(
      {{1, 1}, {150, 90}, {40, 90}, {kPast20Bits, 2}, {2, kPast20Bits}},
      [](Rig& rig, const Extent& extent) {
        const auto [m, n] = extent;
        const int k = std::min(m, n);
        const Array a = random_matrix(m, n, 0);
        Stored r(rig, {a});
        Stored q(rig, {a});
        OnHost factors(rig, k, 1);
        EXPECT_EQ(rig.info_of("geqrf2_gpu", m, n, r.data, r.stride, factors.data()), 0);
        EXPECT_EQ(rig.info_of("geqrf_gpu", m, n, q.data, q.stride, factors.data(), nullptr), 0);
        EXPECT_EQ(rig.info_of("orgqr_gpu", m, k, k, q.data, q.stride, factors.data(), nullptr, 32),
                  0);
        const Array thin = top_left(q.read()[0], m, k);
        expect_orthonormal_columns(rig, thin);
        // The rounding of a long column's norm gathers in its first elements.
        EXPECT_LE(
            relative_error(matrix_product(thin, triangle_of(top_left(r.read()[0], k, n), true)), a),
            rig.tolerance());
      });
}

TEST_F(GpuMagma, SolvesLeastSquares) {
  using Sizes = std::tuple<int, int, int>;
  for_each_case<Sizes>(
      {{1, 1, 1}, {150, 40, 7}, {kPast20Bits, 2, 1}, {3, 2, kPast20Bits}},
      [](Rig& rig, const Sizes& sizes) {
        const auto [m, n, count] = sizes;
        const Array a = random_matrix(m, n, 0);
        const Array b =
            blend(1, matrix_product(a, random_matrix(n, count, 1)), 1, random_matrix(m, count, 2));
        Stored factors(rig, {a});
        Stored x(rig, {b});
        OnHost work(rig, 1, 1);
        for (const int size : {-1, 1})
          EXPECT_EQ(rig.info_of("gels_gpu", Transpose::kNo, m, n, count, factors.data,
                                factors.stride, x.data, x.stride, work.data(), size),
                    0);
        // The normal equations.
        EXPECT_SAME_MATRIX(
            rig, matrix_product(matrix_product(transposed(a), a), top_left(x.read()[0], n, count)),
            matrix_product(transposed(a), b));
      });
}

int symmetric_eigenvalues_on_gpu(Rig& rig, Vectors vectors, Triangle triangle, Stored& a,
                                 OnHost& values) {
  OnHost work(rig, 1, 1);
  int integer_work = 0;
  return rig.info_of("syevd_gpu", vectors, triangle, values.stride - 1, a.data, a.stride,
                     values.data(), nullptr, 0, work.data(), 1, &integer_work, 1);
}

TEST_F(GpuMagma, FindsEigenvectorsOfASymmetricMatrix) {
  for_each_case<int>({1, 150}, [](Rig& rig, int n) {
    const Array a = positive_definite_matrix(n, 0);
    for (const Triangle triangle : {Triangle::kUpper, Triangle::kLower}) {
      const Array half = triangle_of(a, triangle == Triangle::kUpper, 7);
      Stored with(rig, {half});
      Stored without(rig, {half});
      OnHost values(rig, n, 1);
      OnHost alone(rig, n, 1);
      EXPECT_EQ(symmetric_eigenvalues_on_gpu(rig, Vectors::kWanted, triangle, with, values), 0);
      EXPECT_EQ(symmetric_eigenvalues_on_gpu(rig, Vectors::kNone, triangle, without, alone), 0);
      const Array v = with.read()[0];
      expect_orthonormal_columns(rig, v);
      EXPECT_SAME_MATRIX(rig, matrix_product(a, v),
                         matrix_product(v, diagonal_matrix(values.read())));
      EXPECT_TRUE(std::ranges::is_sorted(values.read().values));
      EXPECT_SAME_MATRIX(rig, alone.read(), values.read());
    }
  });
}

struct Eigensystem {
  Eigensystem(Rig& rig, const Array& a, int n)
      : real(rig, n, 1), imaginary(rig, n, 1), vectors(rig, n, n) {
    OnHost matrix(rig, a);
    OnHost work(rig, 1, 1);
    info = rig.info_of("geev", Vectors::kNone, Vectors::kWanted, n, matrix.data(), matrix.stride,
                       real.data(), imaginary.data(), nullptr, 1, vectors.data(), vectors.stride,
                       work.data(), 1);
  }

  OnHost real;
  OnHost imaginary;
  OnHost vectors;
  int info;
};

TEST_F(GpuMagma, FindsEigenvectorsOfAnyMatrix) {
  for_each_case<int>({1, 60}, [](Rig& rig, int n) {
    const Array a = random_matrix(n, n, 0);
    const Eigensystem found(rig, a, n);
    ASSERT_EQ(found.info, 0);
    // A conjugate pair is a block of two rows, and its vector two columns.
    Array blocks = diagonal_matrix(found.real.read());
    const Array imaginary = found.imaginary.read();
    for (int i = 0; i < n; ++i) {
      if (imaginary[i] != 0) at(blocks, i, imaginary[i] > 0 ? i + 1 : i - 1) = imaginary[i];
    }
    const Array v = found.vectors.read();
    EXPECT_NEAR(dot(v, v),
                n - std::ranges::count_if(imaginary.values, [](double x) { return x > 0; }),
                n * rig.tolerance());
    EXPECT_SAME_MATRIX(rig, matrix_product(a, v), matrix_product(v, blocks));
  });
}

struct SingularSystem {
  SingularSystem(Rig& rig, Vectors vectors, const Array& a)
      : k(std::min(rows_of(a), columns_of(a))),
        values(rig, k, 1),
        u(rig, rows_of(a), vectors == Vectors::kAll ? rows_of(a) : k),
        vt(rig, vectors == Vectors::kAll ? columns_of(a) : k, columns_of(a)) {
    OnHost matrix(rig, a);
    OnHost work(rig, 1, 1);
    info = rig.info_of("gesdd", vectors, rows_of(a), columns_of(a), matrix.data(), matrix.stride,
                       values.data(), u.data(), u.stride, vt.data(), vt.stride, work.data(), 1,
                       nullptr);
  }

  int k;
  OnHost values;
  OnHost u;
  OnHost vt;
  int info;
};

TEST_F(GpuMagma, FindsSingularValues) {
  for_each_case<Extent>(
      {{1, 1}, {90, 40}, {40, 90}, {kPast20Bits, 2}, {2, kPast16Bits}},
      [](Rig& rig, const Extent& extent) {
        const auto [m, n] = extent;
        const Array a = random_matrix(m, n, 0);
        const SingularSystem alone(rig, Vectors::kNone, a);
        EXPECT_EQ(alone.info, 0);
        for (const Vectors vectors : {Vectors::kSome, Vectors::kAll}) {
          if (vectors == Vectors::kAll && m + n > kPast16Bits) continue;
          const SingularSystem found(rig, vectors, a);
          EXPECT_EQ(found.info, 0);
          const Array u = found.u.read();
          const Array vt = found.vt.read();
          const Array values = found.values.read();
          expect_orthonormal_columns(rig, u);
          expect_orthonormal_columns(rig, transposed(vt));
          EXPECT_LE(relative_error(matrix_product(matrix_product(top_left(u, m, found.k),
                                                                 diagonal_matrix(values)),
                                                  top_left(vt, found.k, n)),
                                   a),
                    rig.tolerance());
          EXPECT_TRUE(std::ranges::is_sorted(values.values, std::greater<>()));
          EXPECT_SAME_MATRIX(rig, alone.values.read(), values);
        }
      });
}

TEST_F(GpuMagma, GivesNoSpectrumOfAMatrixThatIsNotFinite) {
  using Spoilt = std::pair<int, double>;
  for_each_case<Spoilt>(
      {{3, NAN}, {40, NAN}, {3, INFINITY}, {40, INFINITY}}, [](Rig& rig, const Spoilt& spoilt) {
        const auto [n, value] = spoilt;
        Array a = positive_definite_matrix(n, 0);
        at(a, 2, 1) = at(a, 1, 2) = value;
        const auto shows = [](int info, const OnHost& values) {
          return info != 0 || !std::isfinite(dot(values.read(), values.read()));
        };
        Stored stored(rig, {a});
        OnHost values(rig, n, 1);
        const int info =
            symmetric_eigenvalues_on_gpu(rig, Vectors::kWanted, Triangle::kLower, stored, values);
        EXPECT_TRUE(shows(info, values));
        const SingularSystem singular(rig, Vectors::kSome, a);
        EXPECT_TRUE(shows(singular.info, singular.values));
        const Eigensystem general(rig, a, n);
        EXPECT_TRUE(shows(general.info, general.real));
      });
}

}  // namespace
}  // namespace cudnn_shim::magma
