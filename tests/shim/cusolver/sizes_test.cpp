// The translated solvers, with sides past what a grid can hold and places past what an int can.
#include "tests/harness/tiled.h"
#include "tests/shim/cusolver/client.h"

namespace cudnn_shim::cusolver {
namespace {

using namespace test;
using GpuCusolverSizes = GpuTest;

constexpr int kInFloat = data_type::kFloat;
constexpr int kThin = 3;

struct LargeMatrix {
  LargeMatrix(int rows, int columns, std::vector<double> pattern, int stride = 0)
      : m(rows),
        n(columns),
        ld(stride != 0 ? stride : rows),
        numbers(DataType::kFloat, int64_t{ld} * (n - 1) + m, std::move(pattern)) {}

  double operator()(int64_t row, int64_t column) const { return numbers[column * ld + row]; }
  double initial(int64_t row, int64_t column) const { return numbers.initial(column * ld + row); }
  float* data() const { return numbers.data<float>(); }

  void expect(const char* name, double tolerance,
              const std::function<double(int64_t, int64_t)>& difference) const {
    for (const int64_t row : probes_below(m)) {
      for (const int64_t column : probes_below(n))
        ASSERT_NEAR(difference(row, column), 0, tolerance)
            << name << " of " << m << " by " << n << ", at " << row << ", " << column;
    }
  }

  int m;
  int n;
  int ld;
  Tiled numbers;
};

// Its length is a prime, so that columns differ.
constexpr std::initializer_list<double> kFullRank = {3,  -1, 0,  2, 1, -4, 1, 1, 5,
                                                     -2, 0,  -3, 2, 7, -1, 0, 4};

class LargeSolver {
 public:
  LargeSolver() {
    EXPECT_OK(f_.DnCreate(&handle_));
    EXPECT_OK(f_.DnCreateParams(&options_));
  }

  // Q times R must give the matrix back.
  void expect_qr(const LargeMatrix& a) const {
    const int k = std::min(a.m, a.n);
    const Tiled tau(DataType::kFloat, k);
    run(&Functions::DnGeqrf_bufferSize, &Functions::DnGeqrf, a.m, a.n, kInFloat, a.data(), a.ld,
        kInFloat, tau.data(), kInFloat);
    const LargeMatrix r(a.m, a.n, {0}, a.ld);
    for (const int64_t column : probes_below(a.n)) {
      for (int64_t row = 0; row < k && row <= column; ++row)
        r.numbers.write(column * r.ld + row, {a(row, column)});
    }
    const Tiled too_little(DataType::kFloat, 1);
    expect_done(f_.DnSormqr(handle_, kLeft, kPlain, a.m, a.n, k, a.data(), a.ld, tau.data<float>(),
                            r.data(), r.ld, too_little.data<float>(), 1, info_.data<int>()));
    a.expect("Geqrf and ormqr", 0.05,
             [&](int64_t i, int64_t j) { return r(i, j) - a.initial(i, j); });
  }

  void expect_lu(const LargeMatrix& a) const {
    const int k = std::min(a.m, a.n);
    const Tiled pivots(DataType::kFloat, 2 * k);
    size_t bytes = 0;
    EXPECT_OK(f_.DnGetrf_bufferSize(handle_, options_, a.m, a.n, kInFloat, a.data(), a.ld, kInFloat,
                                    &bytes));
    expect_done(f_.DnGetrf(handle_, options_, a.m, a.n, kInFloat, a.data(), a.ld,
                           pivots.data<int64_t>(), kInFloat, work(bytes).data(), bytes,
                           info_.data<int>()));
    a.expect("Getrf", 1e-4, [&](int64_t row, int64_t column) {
      double sum = 0;
      for (int64_t i = 0; i < k && i <= std::min(row, column); ++i)
        sum += (i == row ? 1 : a(row, i)) * a(i, column);
      for (int64_t i = k - 1; i >= 0; --i) {
        const int64_t other = pivots.integer(2 * i) - 1;
        row = row == i ? other : row == other ? i : row;
      }
      return sum - a.initial(row, column);
    });
  }

  void expect_svd(const LargeMatrix& a) const {
    const Tiled values(DataType::kFloat, a.n);
    const LargeMatrix u(a.m, a.n, {0});
    const LargeMatrix vt(a.n, a.n, {0});
    run(&Functions::DnGesvd_bufferSize, &Functions::DnGesvd, 'S', 'S', a.m, a.n, kInFloat, a.data(),
        a.ld, kInFloat, values.data(), kInFloat, u.data(), u.ld, kInFloat, vt.data(), vt.ld,
        kInFloat);
    a.expect("Gesvd", 0.05, [&](int64_t row, int64_t column) {
      double sum = -a.initial(row, column);
      for (int i = 0; i < a.n; ++i) sum += u(row, i) * values[i] * vt(i, column);
      return sum;
    });
  }

  void expect_eigenvalues(int stride, bool by_range) const {
    const LargeMatrix a(kThin, kThin, {1}, stride);
    const Tiled values(DataType::kFloat, a.n, {9});
    float bound = 0;
    int64_t found = 0;
    if (by_range) {
      run(&Functions::DnSyevdx_bufferSize, &Functions::DnSyevdx, kWithVectors, kAllEigenvalues,
          kLower, a.n, kInFloat, a.data(), a.ld, &bound, &bound, 0, 0, &found, kInFloat,
          values.data(), kInFloat);
    } else {
      run(&Functions::DnSyevd_bufferSize, &Functions::DnSyevd, kWithVectors, kLower, a.n, kInFloat,
          a.data(), a.ld, kInFloat, values.data(), kInFloat);
    }
    a.expect("Syevd", 1e-5, [&](int64_t row, int64_t column) {
      return a(0, column) + a(1, column) + a(2, column) - values[column] * a(row, column);
    });
    EXPECT_NEAR(values[2] * a(2, 2) * a(2, 2), 1, 1e-5);
  }

  // The factor has ones on the diagonal and minus ones below, and its inverse is all ones.
  void expect_cholesky_and_inverse(int n) const {
    std::vector<double> band(n + 1);
    band[0] = 2;
    band[1] = -1;
    const LargeMatrix a(n, n, band);
    a.numbers.write(0, {1});
    run(&Functions::DnPotrf_bufferSize, &Functions::DnPotrf, kLower, n, kInFloat, a.data(), n,
        kInFloat);
    a.expect("Potrf", 1e-5, [&](int64_t i, int64_t j) {
      return a(i, j) - (i == j ? 1 : i == j + 1 ? -1 : 0);
    });
    int count = 0;
    ASSERT_OK(f_.DnStrtri_bufferSize(handle_, kLower, 0, n, a.data(), n, &count));
    const Status status =
        f_.DnStrtri(handle_, kLower, 0, n, a.data(), n, work(count * sizeof(float)).data<float>(),
                    count, info_.data<int>());
    // The backend may refuse this, as docs/cusolver.md says.
    if (int64_t{n} * n >= kPastInt && status == Status::kInvalidValue) return;
    expect_done(status);
    a.expect("trtri", 1e-5, [&](int64_t i, int64_t j) { return a(i, j) - (i >= j ? 1 : 0); });
  }

 private:
  static Tiled work(size_t bytes) {
    return {DataType::kFloat, static_cast<int64_t>(bytes / sizeof(float) + 1)};
  }

  void expect_done(Status status) const {
    EXPECT_OK(status);
    EXPECT_EQ(info_.integer(0), 0);
  }

  template <class Ask, class Solve, class... Arguments>
  void run(Ask ask, Solve solve, Arguments... arguments) const {
    size_t bytes = 0;
    ASSERT_OK((f_.*ask)(handle_, options_, arguments..., &bytes));
    expect_done(
        (f_.*solve)(handle_, options_, arguments..., work(bytes).data(), bytes, info_.data<int>()));
  }

  Tiled info_{DataType::kFloat, 1, {-1}};
  Functions f_ = open_cusolver(101);
  Dense handle_ = nullptr;
  Options options_ = nullptr;
};

TEST_F(GpuCusolverSizes, FactorsTallAndWideMatrices) {
  on_gpu({}, [] {
    const LargeSolver solver;
    for (const int side : kLargeSides) {
      solver.expect_qr({side, kThin, kFullRank});
      solver.expect_qr({kThin, side, kFullRank});
      solver.expect_lu({side, kThin, kFullRank});
      solver.expect_lu({kThin, side, kFullRank});
      solver.expect_svd({side, kThin, kFullRank});
    }
  });
}

// Only the distance between the columns is large.
TEST_F(GpuCusolverSizes, ReachesColumnsPastInt) {
  NEEDS_ROOM_PAST_INT();
  constexpr int kStride = (1 << 30) + 4;
  on_gpu({}, [] {
    const LargeSolver solver;
    solver.expect_qr({40, kThin, kFullRank, kStride});
    solver.expect_svd({40, kThin, kFullRank, kStride});
    for (const bool by_range : {false, true}) solver.expect_eigenvalues(kStride, by_range);
  });
}

TEST_F(GpuCusolverSizes, FactorsAndInvertsPastInt) {
  NEEDS_ROOM_PAST_INT();
  on_gpu({}, [] {
    for (const int n : {46'000, 65'600}) LargeSolver().expect_cholesky_and_inverse(n);
  });
}

}  // namespace
}  // namespace cudnn_shim::cusolver
