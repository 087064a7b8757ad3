// Each translated call, with each of its dimensions past what a grid or an int can hold. The
// numbers are small integers in float, so all results are exact.
#include <numeric>

#include "tests/harness/tiled.h"
#include "tests/shim/cusparse/bench.h"

namespace cudnn_shim::cusparse {
namespace {

using test::kLargeSides;
using test::probes_below;
using test::Tiled;

constexpr auto kFloats = cudnn::DataType::kFloat;
constexpr std::initializer_list<double> kDensePattern = {1, -2, 0, 2, -1, 3, -2};
constexpr float kTwice = 2;
constexpr float kMinusOne = -1;

struct LargeCsr {
  void add(int column, float value) {
    indices.push_back(column);
    values.push_back(value);
  }
  void end_row() { offsets.push_back(count()); }
  int rows() const { return static_cast<int>(offsets.size()) - 1; }
  int count() const { return static_cast<int>(values.size()); }
  bool operator==(const LargeCsr& other) const = default;

  int columns;
  std::vector<int> offsets{0};
  std::vector<int> indices{};
  std::vector<float> values{};
};

float stripe_at(int64_t row, int64_t column, int rows, int columns) {
  const int period = std::min(rows, columns);
  return row % period == column % period ? static_cast<float>(1 + (row + column) % 5) : 0;
}

// Its diagonal, repeated until each row and column has an entry.
LargeCsr stripes(int rows, int columns) {
  LargeCsr a{columns};
  const int period = std::min(rows, columns);
  for (int row = 0; row < rows; ++row, a.end_row()) {
    for (int column = row % period; column < columns; column += period)
      a.add(column, stripe_at(row, column, rows, columns));
  }
  return a;
}

// Entry (row, column) of op(stripes) times a dense matrix.
double striped_product(int rows, int inner, int64_t row, const std::function<double(int64_t)>& b) {
  double sum = 0;
  for (int64_t i = row % std::min(rows, inner); i < inner; i += std::min(rows, inner))
    sum += stripe_at(row, i, rows, inner) * b(i);
  return sum;
}

class LargeBench : public Bench {
 public:
  explicit LargeBench(int generation = 100) : Bench(generation) {
    EXPECT_OK(cusparse.CreateMatDescr(&descr));
  }

  template <class T>
  T* put(const std::vector<T>& values) {
    return static_cast<T*>(upload_bytes(values.data(), values.size() * sizeof(T), 0));
  }
  GpuCsr put(const LargeCsr& a) {
    return {descr, a.count(), put(a.values), put(a.offsets), put(a.indices)};
  }
  GpuCsr blank(const LargeCsr& a) {
    return {descr, a.count(), buffer(a.count() * sizeof(float)),
            static_cast<int*>(buffer(a.offsets.size() * sizeof(int))),
            static_cast<int*>(buffer(a.count() * sizeof(int)))};
  }
  bool has(const GpuCsr& on_gpu, const LargeCsr& a) const {
    std::vector<float> values(a.count());
    download(values.data(), on_gpu.values, values.size() * sizeof(float));
    return a == LargeCsr{a.columns, read(on_gpu.offsets, a.offsets.size()),
                         read(on_gpu.indices, a.count()), values};
  }

  Descr descr = nullptr;
};

// c = 2 stripes(m, k) b - c. Where a matrix lies by rows, its leading dimension is its width.
struct LargeProduct {
  LargeProduct(const Shape& given, bool b_by_rows, bool c_by_rows)
      : s(given), is_b_by_rows(b_by_rows), is_c_by_rows(c_by_rows) {}

  int ldb() const { return is_b_by_rows ? s.n : s.k; }
  int ldc() const { return is_c_by_rows ? s.n : s.m; }

  testing::AssertionResult is_left_by(Status status) const {
    if (status != Status::kSuccess) return testing::AssertionFailure() << status_name(status);
    for (const int64_t row : probes_below(s.m)) {
      for (const int64_t column : probes_below(s.n)) {
        const int64_t at = is_c_by_rows ? row * s.n + column : column * s.m + row;
        const auto in_b = [&](int64_t i) {
          return b.initial(is_b_by_rows ? i * s.n + column : column * s.k + i);
        };
        const double expected = 2 * striped_product(s.m, s.k, row, in_b) - c.initial(at);
        if (c[at] != expected)
          return testing::AssertionFailure()
                 << "(" << row << ", " << column << ") is " << c[at] << ", not " << expected;
      }
    }
    return testing::AssertionSuccess();
  }

  Shape s;
  bool is_b_by_rows;
  bool is_c_by_rows;
  Tiled b{kFloats, int64_t{s.k} * s.n, kDensePattern};
  Tiled c{kFloats, int64_t{s.m} * s.n, {4, 5, 6}};
};

Status run_generic_product(LargeBench& bench, const GpuCsr& a, const LargeProduct& p, int op_b,
                           int algorithm = kDefaultAlgorithm) {
  const Functions& f = bench.cusparse;
  const auto [m, k, n, density] = p.s;
  const bool is_plain = op_b == operation::kPlain;
  const int layout = p.is_c_by_rows ? order::kByRows : order::kByColumns;
  Sparse sparse = nullptr;
  Dense b = nullptr;
  Dense c = nullptr;
  EXPECT_OK(f.CreateCsr(&sparse, m, k, a.count, a.offsets, a.indices, a.values, kIndex32, kIndex32,
                        0, data_type::kFloat));
  EXPECT_OK(f.CreateDnMat(&b, is_plain ? k : n, is_plain ? n : k, p.ldb(), p.b.data(),
                          data_type::kFloat, layout));
  EXPECT_OK(f.CreateDnMat(&c, m, n, p.ldc(), p.c.data(), data_type::kFloat, layout));
  size_t bytes = 0;
  EXPECT_OK(f.SpMM_bufferSize(bench.handle, operation::kPlain, op_b, &kTwice, sparse, b, &kMinusOne,
                              c, data_type::kFloat, algorithm, &bytes));
  return f.SpMM(bench.handle, operation::kPlain, op_b, &kTwice, sparse, b, &kMinusOne, c,
                data_type::kFloat, algorithm, bench.buffer(bytes));
}

void expect_dense_products(LargeBench& bench, const Shape& s) {
  SCOPED_TRACE(s);
  const Functions& f = bench.cusparse;
  const GpuCsr a = bench.put(stripes(s.m, s.k));
  const GpuCsr turned = bench.put(stripes(s.k, s.m));
  for (const int op : {operation::kPlain, operation::kTranspose}) {
    SCOPED_TRACE(op);
    const bool is_plain = op == operation::kPlain;
    const GpuCsr& stored = is_plain ? a : turned;
    const int rows = is_plain ? s.m : s.k;
    const int columns = is_plain ? s.k : s.m;
    const auto expect = [](const char* name, const LargeProduct& p, auto run) {
      EXPECT_TRUE(p.is_left_by(run(p))) << name;
    };
    expect("csrmv", {{s.m, s.k, 1, 0}, false, false}, [&](const LargeProduct& p) {
      return f.Scsrmv(bench.handle, op, rows, columns, a.count, &kTwice, a.descr, stored.values,
                      stored.offsets, stored.indices, p.b.data(), &kMinusOne, p.c.data());
    });
    expect("csrmm", {s, false, false}, [&](const LargeProduct& p) {
      return f.Scsrmm(bench.handle, op, rows, s.n, columns, a.count, &kTwice, a.descr,
                      stored.values, stored.offsets, stored.indices, p.b.data(), p.ldb(),
                      &kMinusOne, p.c.data(), p.ldc());
    });
    expect("csrmm2", {s, !is_plain, false}, [&](const LargeProduct& p) {
      return f.Scsrmm2(bench.handle, operation::kPlain, op, s.m, s.n, s.k, a.count, &kTwice,
                       a.descr, a.values, a.offsets, a.indices, p.b.data(), p.ldb(), &kMinusOne,
                       p.c.data(), p.ldc());
    });
    for (const bool by_rows : {false, true}) {
      expect(by_rows ? "SpMM by rows" : "SpMM", {s, by_rows == is_plain, by_rows},
             [&](const LargeProduct& p) { return run_generic_product(bench, a, p, op); });
    }
  }
  const LargeProduct p(s, true, true);
  EXPECT_TRUE(
      p.is_left_by(f.Sgemmi(bench.handle, s.n, s.m, s.k, a.count, &kTwice, p.b.data(), p.ldb(),
                            a.values, a.offsets, a.indices, &kMinusOne, p.c.data(), p.ldc())))
      << "gemmi";
}

void expect_dense_conversions(LargeBench& bench, int m, int n) {
  SCOPED_TRACE(testing::Message() << m << " by " << n);
  const Functions& f = bench.cusparse;
  const LargeCsr by_rows = stripes(m, n);
  const LargeCsr by_columns = stripes(n, m);
  const GpuCsr a = bench.put(by_rows);
  GpuCsr c = bench.blank(by_columns);
  EXPECT_OK(f.Scsr2csc(bench.handle, m, n, a.count, a.values, a.offsets, a.indices, c.values,
                       c.indices, c.offsets, action::kNumeric, 0));
  ASSERT_TRUE(bench.has(c, by_columns)) << "csr2csc";
  for (const bool is_csr : {true, false}) {
    SCOPED_TRACE(is_csr ? "CSR" : "CSC");
    const Tiled dense(kFloats, int64_t{m} * n, {9});
    EXPECT_OK(is_csr ? f.Scsr2dense(bench.handle, m, n, a.descr, a.values, a.offsets, a.indices,
                                    dense.data(), m)
                     : f.Scsc2dense(bench.handle, m, n, a.descr, c.values, c.indices, c.offsets,
                                    dense.data(), m));
    for (const int64_t row : probes_below(m)) {
      for (const int64_t column : probes_below(n))
        ASSERT_EQ(dense[column * m + row], stripe_at(row, column, m, n)) << row << ", " << column;
    }
    const LargeCsr& expected = is_csr ? by_rows : by_columns;
    const GpuCsr back = bench.blank(expected);
    std::vector<int> counts(expected.offsets.size());
    std::adjacent_difference(expected.offsets.begin(), expected.offsets.end(), counts.begin());
    const int* each = bench.put(counts) + 1;
    EXPECT_OK(is_csr ? f.Sdense2csr(bench.handle, m, n, a.descr, dense.data(), m, each, back.values,
                                    back.offsets, back.indices)
                     : f.Sdense2csc(bench.handle, m, n, a.descr, dense.data(), m, each, back.values,
                                    back.indices, back.offsets));
    EXPECT_TRUE(bench.has(back, expected));
  }
}

LargeCsr sparse_product(const LargeCsr& a, const LargeCsr& b) {
  LargeCsr c{b.columns};
  std::vector<float> sums(b.columns);
  std::vector<int> reached;
  for (int row = 0; row < a.rows(); ++row, c.end_row()) {
    reached.clear();
    for (int i = a.offsets[row]; i < a.offsets[row + 1]; ++i) {
      for (int j = b.offsets[a.indices[i]]; j < b.offsets[a.indices[i] + 1]; ++j) {
        if (sums[b.indices[j]] == 0) reached.push_back(b.indices[j]);
        sums[b.indices[j]] += a.values[i] * b.values[j];
      }
    }
    if (!std::is_sorted(reached.begin(), reached.end())) std::sort(reached.begin(), reached.end());
    for (const int column : reached) c.add(column, std::exchange(sums[column], 0));
  }
  return c;
}

void expect_sparse_results(LargeBench& bench, const Shape& s) {
  SCOPED_TRACE(s);
  const Functions& f = bench.cusparse;
  const LargeCsr left = stripes(s.m, s.k);
  const LargeCsr right = stripes(s.k, s.n);
  const LargeCsr product = sparse_product(left, right);
  const GpuCsr a = bench.put(left);
  const GpuCsr b = bench.put(right);
  Descr d = bench.descr;
  int total = 0;
  const GpuCsr c = bench.blank(product);
  EXPECT_OK(f.XcsrgemmNnz(bench.handle, 0, 0, s.m, s.n, s.k, d, a.count, a.offsets, a.indices, d,
                          b.count, b.offsets, b.indices, d, c.offsets, &total));
  ASSERT_EQ(total, c.count);
  EXPECT_OK(f.Scsrgemm(bench.handle, 0, 0, s.m, s.n, s.k, d, a.count, a.values, a.offsets,
                       a.indices, d, b.count, b.values, b.offsets, b.indices, d, c.values,
                       c.offsets, c.indices));
  ASSERT_TRUE(bench.has(c, product)) << "csrgemm";

  // Twice a matrix minus itself.
  GpuCsr e = bench.blank(product);
  Info info = nullptr;
  size_t bytes = 0;
  EXPECT_OK(f.CreateCsrgemm2Info(&info));
  EXPECT_OK(f.Scsrgemm2_bufferSizeExt(bench.handle, s.m, s.n, s.k, &kTwice, d, a.count, a.offsets,
                                      a.indices, d, b.count, b.offsets, b.indices, &kMinusOne, d,
                                      c.count, c.offsets, c.indices, info, &bytes));
  void* buffer = bench.buffer(bytes);
  EXPECT_OK(f.Xcsrgemm2Nnz(bench.handle, s.m, s.n, s.k, d, a.count, a.offsets, a.indices, d,
                           b.count, b.offsets, b.indices, d, c.count, c.offsets, c.indices, d,
                           e.offsets, &total, info, buffer));
  EXPECT_OK(f.Scsrgemm2(bench.handle, s.m, s.n, s.k, &kTwice, d, a.count, a.values, a.offsets,
                        a.indices, d, b.count, b.values, b.offsets, b.indices, &kMinusOne, d,
                        c.count, c.values, c.offsets, c.indices, d, e.values, e.offsets, e.indices,
                        info, buffer));
  EXPECT_TRUE(bench.has(e, product)) << "csrgemm2";
  e = bench.blank(product);
  EXPECT_OK(f.XcsrgeamNnz(bench.handle, s.m, s.n, d, c.count, c.offsets, c.indices, d, c.count,
                          c.offsets, c.indices, d, e.offsets, &total));
  EXPECT_OK(f.Scsrgeam(bench.handle, s.m, s.n, &kTwice, d, c.count, c.values, c.offsets, c.indices,
                       &kMinusOne, d, c.count, c.values, c.offsets, c.indices, d, e.values,
                       e.offsets, e.indices));
  EXPECT_TRUE(bench.has(e, product)) << "csrgeam";
}

// Row i has a two on the diagonal, and a one in column i / 2.
void expect_triangular_solves(LargeBench& bench, int m, int sides) {
  const Functions& f = bench.cusparse;
  LargeCsr tree{m};
  for (int row = 0; row < m; ++row, tree.end_row()) {
    if (row > 0) tree.add(row / 2, 1);
    tree.add(row, 2);
  }
  const GpuCsr a = bench.put(tree);
  for (int variant = 0; variant < 6; ++variant) {
    SCOPED_TRACE(testing::Message() << m << " by " << sides << ", variant " << variant);
    const int op_a = variant % 2;
    const int op_b = variant / 2 % 2;
    const int n = variant < 4 ? sides : 1;
    const Tiled x(kFloats, int64_t{m} * n, kDensePattern);
    Info info = nullptr;
    size_t bytes = 0;
    if (op_b != 0 && int64_t{m} * n >= test::kPastInt) {
      EXPECT_OK(f.CreateCsrsm2Info(&info));
      EXPECT_NE(
          f.Scsrsm2_bufferSizeExt(bench.handle, 1, op_a, op_b, m, n, a.count, &kTwice, a.descr,
                                  a.values, a.offsets, a.indices, x.data(), n, info, 0, &bytes),
          Status::kSuccess);
      continue;
    }
    if (variant < 4) {
      const auto step = [&](auto function, auto last) {
        EXPECT_OK((f.*function)(bench.handle, 1, op_a, op_b, m, n, a.count, &kTwice, a.descr,
                                a.values, a.offsets, a.indices, x.data(), op_b == 0 ? m : n, info,
                                0, last));
      };
      EXPECT_OK(f.CreateCsrsm2Info(&info));
      step(&Functions::Scsrsm2_bufferSizeExt, &bytes);
      const Tiled buffer(kFloats, static_cast<int64_t>(bytes / 4 + 1));
      step(&Functions::Scsrsm2_analysis, buffer.data());
      step(&Functions::Scsrsm2_solve, buffer.data());
      bench.driver.cuCtxSynchronize();
    } else {
      EXPECT_OK(f.CreateCsrsv2Info(&info));
      EXPECT_OK(f.Scsrsv2_bufferSizeExt(bench.handle, op_a, m, a.count, a.descr, a.values,
                                        a.offsets, a.indices, info, &bytes));
      void* buffer = bench.buffer(bytes);
      EXPECT_OK(f.Scsrsv2_analysis(bench.handle, op_a, m, a.count, a.descr, a.values, a.offsets,
                                   a.indices, info, 1, buffer));
      EXPECT_OK(f.Scsrsv2_solve(bench.handle, op_a, m, a.count, &kTwice, a.descr, a.values,
                                a.offsets, a.indices, info, x.data(), x.data(), 1, buffer));
    }
    for (const int64_t side : probes_below(n)) {
      const auto at = [&](int64_t row) { return op_b == 0 ? side * m + row : row * n + side; };
      for (const int64_t row : probes_below(m)) {
        double sum = 2 * x[at(row)];
        for (const int64_t other :
             op_a == 0 ? std::vector{row / 2} : std::vector{2 * row, 2 * row + 1})
          sum += other != row && other < m ? x[at(other)] : 0;
        ASSERT_NEAR(sum, 2 * x.initial(at(row)), 1e-4) << row << ", " << side;
      }
    }
  }
}

void expect_tridiagonal_solves(LargeBench& bench, int m, int n) {
  const Functions& f = bench.cusparse;
  for (const std::string_view name : {"gtsv", "gtsv_nopivot", "gtsvStridedBatch"}) {
    SCOPED_TRACE(testing::Message() << name << ", " << m << " by " << n);
    const int64_t length = int64_t{m} * (name == "gtsvStridedBatch" ? n : 1);
    std::vector<double> band(m, 1);
    band.front() = 0;
    const Tiled lower(kFloats, length, band);
    const Tiled main(kFloats, length, {4});
    const Tiled upper(kFloats, length, {band.rbegin(), band.rend()});
    const Tiled x(kFloats, int64_t{m} * n, kDensePattern);
    const auto solve = [&](auto function) {
      return (f.*function)(bench.handle, m, n, lower.data(), main.data(), upper.data(), x.data(),
                           m);
    };
    EXPECT_OK(name == "gtsv" ? solve(&Functions::Sgtsv)
              : name == "gtsv_nopivot"
                  ? solve(&Functions::Sgtsv_nopivot)
                  : f.SgtsvStridedBatch(bench.handle, m, lower.data(), main.data(), upper.data(),
                                        x.data(), n, m));
    double worst = 0;
    for (const int64_t column : probes_below(n)) {
      for (const int64_t row : probes_below(m)) {
        const int64_t at = column * m + row;
        const double error = std::abs((row > 0 ? x[at - 1] : 0) + 4 * x[at] +
                                      (row + 1 < m ? x[at + 1] : 0) - x.initial(at));
        worst = error <= worst ? worst : std::isnan(error) ? 1 : error;
      }
    }
    EXPECT_LT(worst, 1e-4);
  }
}

// The places are the odd ones, from the end of y backwards.
void expect_sparse_vector_calls(LargeBench& bench, int count, int size) {
  SCOPED_TRACE(testing::Message() << count << " of " << size);
  const Functions& f = bench.cusparse;
  std::vector<int> places(count);
  for (int i = 0; i < count; ++i) places[i] = size - 1 - 2 * i;
  const int* indices = bench.put(places);
  const Tiled y(kFloats, size, kDensePattern);
  const Tiled x(kFloats, count);
  const auto expect = [&](Status status, double in_x, double in_y, const char* name) {
    EXPECT_OK(status) << name;
    for (const int64_t i : probes_below(count)) {
      EXPECT_EQ(x[i], in_x * y.initial(places[i])) << name << " at " << i;
      EXPECT_EQ(y[places[i]], in_y * y.initial(places[i])) << name << " at " << i;
      EXPECT_EQ(y[places[i] - 1], y.initial(places[i] - 1)) << name << " at " << i;
    }
  };
  expect(f.Sgthr(bench.handle, count, y.data(), x.data(), indices, 0), 1, 1, "gthr");
  expect(f.Saxpyi(bench.handle, count, &kTwice, x.data(), indices, y.data(), 0), 1, 3, "axpyi");
  expect(f.Sgthrz(bench.handle, count, y.data(), x.data(), indices, 0), 3, 0, "gthrz");
  expect(f.Ssctr(bench.handle, count, x.data(), indices, y.data(), 0), 3, 3, "sctr");
}

class GpuCusparseSizes : public GpuCusparse {
 protected:
  static void with_bench(const std::function<void(LargeBench&)>& body, int generation = 100) {
    over_backend([&] {
      LargeBench bench(generation);
      body(bench);
    });
  }

  // Each of m, k and n is large in turn.
  static void for_large_shapes(void (*expect)(LargeBench&, const Shape&), int generation = 100) {
    with_bench(
        [expect](LargeBench& bench) {
          for (const int side : kLargeSides) {
            for (const Shape& s : {Shape{side, 5, 3, 0}, {5, side, 3, 0}, {5, 3, side, 0}})
              expect(bench, s);
          }
        },
        generation);
  }

  static void for_large_sides(void (*expect)(LargeBench&, int, int)) {
    with_bench([expect](LargeBench& bench) {
      for (const int side : kLargeSides) {
        expect(bench, side, 6);
        expect(bench, 6, side);
      }
    });
  }
};

TEST_F(GpuCusparseSizes, MultipliesByDenseMatrices) {
  for_large_shapes(expect_dense_products, 101);
  with_bench([](LargeBench& bench) { expect_dense_products(bench, {40, 33, 2'200'000, 0}); }, 101);
}

TEST_F(GpuCusparseSizes, MultipliesOddRowsByEachAlgorithmOfCuda11) {
  with_bench(
      [](LargeBench& bench) {
        const GpuCsr a = bench.put(stripes(5, 3));
        for (const int algorithm : {0, 4, 6, 12}) {
          const LargeProduct p({5, 3, kLargeSides[1], 0}, true, true);
          EXPECT_TRUE(p.is_left_by(run_generic_product(bench, a, p, operation::kPlain, algorithm)))
              << algorithm;
        }
      },
      110);
}

TEST_F(GpuCusparseSizes, MultipliesAndAddsSparseMatrices) {
  for_large_shapes(expect_sparse_results);
}

TEST_F(GpuCusparseSizes, Converts) { for_large_sides(expect_dense_conversions); }

TEST_F(GpuCusparseSizes, SolvesTriangularSystems) {
  for_large_sides(expect_triangular_solves);
  with_bench([](LargeBench& bench) { expect_triangular_solves(bench, 1000, 70'001); });
}

TEST_F(GpuCusparseSizes, SolvesTridiagonalSystems) { for_large_sides(expect_tridiagonal_solves); }

TEST_F(GpuCusparseSizes, GathersAndScatters) {
  with_bench([](LargeBench& bench) {
    for (const int count : kLargeSides) expect_sparse_vector_calls(bench, count, 2 * count);
  });
}

TEST_F(GpuCusparseSizes, MultipliesPastInt) {
  NEEDS_ROOM_PAST_INT();
  for (const Shape& s :
       {Shape{50'000, 3, 44'000, 0}, {3, 50'000, 44'000, 0}, {1100, 3, 2'000'000, 0}})
    with_bench([&s](LargeBench& bench) { expect_dense_products(bench, s); }, 101);
}

TEST_F(GpuCusparseSizes, ConvertsAndGathersPastInt) {
  NEEDS_ROOM_PAST_INT();
  with_bench([](LargeBench& bench) {
    expect_dense_conversions(bench, 50'000, 44'000);
    expect_sparse_vector_calls(bench, 1000, std::numeric_limits<int>::max());
  });
}

TEST_F(GpuCusparseSizes, SolvesPastInt) {
  NEEDS_ROOM_PAST_INT();
  with_bench([](LargeBench& bench) { expect_triangular_solves(bench, 50'000, 44'000); });
}

}  // namespace
}  // namespace cudnn_shim::cusparse
