#include "tests/shim/cusparse/bench.h"

namespace cudnn_shim::cusparse {
namespace {

using operation::kConjugateTranspose;
using operation::kPlain;
using operation::kTranspose;

constexpr int kOperations[] = {kPlain, kTranspose, kConjugateTranspose};

// `run` computes alpha * product + beta * c in place. With a beta of zero, c holds NaN.
void expect_blend(Bench& bench, const Matrix& product,
                  const std::function<Status(const void*, const void*, void*)>& run) {
  for (const Number beta : {bench.number(), Number()}) {
    const Number alpha = bench.number();
    const Matrix c = (beta == 0. ? kNan : 1) * bench.random(product.rows, product.columns);
    void* result = bench.upload(c.padded());
    ASSERT_OK(run(bench.scalar(alpha), bench.scalar(beta), result));
    EXPECT_TRUE(bench.holds(result, (alpha * product + beta * c).padded())) << "beta " << beta;
  }
}

TEST_F(GpuCusparse, MultipliesVectors) {
  in_each_setting([](Bench& bench) {
    for (const Shape& shape : kShapes) {
      for (const int op : kOperations) {
        SCOPED_TRACE(testing::Message() << shape << ", operation " << op);
        const Matrix matrix = bench.random(shape.m, shape.k, shape.density);
        const Matrix vector = bench.random(matrix.after(op).columns, 1);
        const Matrix product = matrix.after(op) * vector;
        const GpuCsr a = bench.upload(matrix, bench.base);
        const void* x = bench.upload(vector.padded());
        for (const auto& multiply : {TYPED(bench, csrmv), TYPED(bench, csrmv_mp)}) {
          expect_blend(bench, product, [&](const void* alpha, const void* beta, void* y) {
            return multiply(op, shape.m, shape.k, a.count, alpha, a.descr, a.values, a.offsets,
                            a.indices, x, beta, y);
          });
        }
        expect_blend(bench, product, [&](const void* alpha, const void* beta, void* y) {
          const auto step = [&, type = bench.type()](auto function, auto last) {
            return (bench.cusparse.*function)(bench.handle, 1, op, shape.m, shape.k, a.count, alpha,
                                              type, a.descr, a.values, type, a.offsets, a.indices,
                                              x, type, beta, type, y, type, type, last);
          };
          size_t bytes = 0;
          EXPECT_OK(step(&Functions::CsrmvEx_bufferSize, &bytes));
          return step(&Functions::CsrmvEx, bench.buffer(bytes));
        });
      }
    }
  });
}

TEST_F(GpuCusparse, FollowsTheOffsetsWhateverCountItIsTold) {
  in_each_setting([](Bench& bench) {
    const Matrix matrix = bench.random(300, 40, 0.5);
    const Matrix vector = bench.random(40, 1);
    const GpuCsr a = bench.upload(matrix, bench.base);
    const void* x = bench.upload(vector.padded());
    expect_blend(bench, matrix * vector, [&](const void* alpha, const void* beta, void* y) {
      return TYPED(bench, csrmv)(kPlain, 300, 40, 5, alpha, a.descr, a.values, a.offsets, a.indices,
                                 x, beta, y);
    });
  });
}

// Gives the result of running the graph.
int run_captured(Bench& bench, const std::function<Status()>& call) {
  const auto driver = [](const char* name, auto... arguments) {
    return reinterpret_cast<int (*)(decltype(arguments)...)>(
        dlsym(dlopen(kDriverSoname, RTLD_NOW), name))(arguments...);
  };
  void* graph = nullptr;
  void* runnable = nullptr;
  EXPECT_EQ(driver("cuStreamBeginCapture_v2", bench.stream, 0), 0);
  EXPECT_OK(call());
  EXPECT_EQ(driver("cuStreamEndCapture", bench.stream, &graph), 0);
  EXPECT_EQ(driver("cuGraphInstantiateWithFlags", &runnable, graph, uint64_t{0}), 0);
  EXPECT_EQ(driver("cuGraphLaunch", runnable, bench.stream), 0);
  return bench.driver.cuStreamSynchronize(bench.stream);
}

TEST_F(GpuCusparse, RunsACapturedProductOnlyIfItsCountIsTrue) {
  constexpr int kFailedAssertion = 710;
  for (const int columns : {1, 3}) {
    for (const int excess : {0, columns == 1 ? -200 : 1}) {
      const std::string log = over_backend([&] {
        Bench bench(101);
        const Matrix matrix = bench.random(300, 40, 0.5);
        const Matrix dense = bench.random(40, columns);
        const GpuCsr a = bench.upload(matrix, 1);
        const void* b = bench.upload(dense.padded());
        void* c = bench.upload(Matrix(300, columns).padded());
        const int told = a.count + excess;
        const int result = run_captured(bench, [&, one = bench.scalar(1)] {
          return columns == 1
                     ? TYPED(bench, csrmv)(kPlain, 300, 40, told, one, a.descr, a.values, a.offsets,
                                           a.indices, b, one, c)
                     : TYPED(bench, csrmm)(kPlain, 300, columns, 40, told, one, a.descr, a.values,
                                           a.offsets, a.indices, b, 42, one, c, 302);
        });
        ASSERT_EQ(result, excess == 0 ? 0 : kFailedAssertion);
        EXPECT_TRUE(excess != 0 || bench.holds(c, (matrix * dense).padded()));
      });
      EXPECT_EQ(log.find("pass that count") != std::string::npos, excess != 0) << log;
    }
  }
}

TEST_F(GpuCusparse, AddsUpTheEntriesOfARowThatRepeatsAColumn) {
  in_each_setting([](Bench& bench) {
    Matrix sums(2, 2);
    sums.at(0, 1) = {3, true};
    sums.at(1, 0) = {12, true};
    const GpuCsr a{bench.upload(sums, 0).descr, 4, bench.upload(Numbers{1, 2, 4, 8}),
                   bench.upload(std::vector{0, 2, 4}), bench.upload(std::vector{1, 1, 0, 0})};
    for (const int op : kOperations) {
      const Matrix x = bench.random(2, 1);
      const void* b = bench.upload(x.padded());
      expect_blend(bench, sums.after(op) * x, [&](const void* alpha, const void* beta, void* y) {
        return TYPED(bench, csrmv)(op, 2, 2, 4, alpha, a.descr, a.values, a.offsets, a.indices, b,
                                   beta, y);
      });
      expect_blend(bench, sums.after(op) * x, [&](const void* alpha, const void* beta, void* c) {
        return TYPED(bench, csrmm)(op, 2, 1, 2, 4, alpha, a.descr, a.values, a.offsets, a.indices,
                                   b, 4, beta, c, 4);
      });
    }
  });
}

TEST_F(GpuCusparse, MultipliesDenseMatrices) {
  constexpr std::pair<int, int> kPairs[] = {
      {kPlain, kPlain}, {kTranspose, kPlain}, {kConjugateTranspose, kPlain}, {kPlain, kTranspose}};
  in_each_setting([&](Bench& bench) {
    for (const Shape& shape : kShapes) {
      for (const std::pair<int, int>& ops : kPairs) {
        const int op_a = ops.first;
        const int op_b = ops.second;
        SCOPED_TRACE(testing::Message() << shape << ", operations " << op_a << op_b);
        const Matrix matrix = bench.random(shape.m, shape.k, shape.density);
        const Matrix dense = bench.random(matrix.after(op_a).columns, shape.n).after(op_b);
        const Matrix product = matrix.after(op_a) * dense.after(op_b);
        const GpuCsr a = bench.upload(matrix, bench.base);
        const void* b = bench.upload(dense.padded());
        expect_blend(bench, product, [&](const void* alpha, const void* beta, void* c) {
          return TYPED(bench, csrmm2)(op_a, op_b, shape.m, shape.n, shape.k, a.count, alpha,
                                      a.descr, a.values, a.offsets, a.indices, b, dense.stride(),
                                      beta, c, product.stride());
        });
        if (op_b != kPlain) continue;
        expect_blend(bench, product, [&](const void* alpha, const void* beta, void* c) {
          return TYPED(bench, csrmm)(op_a, shape.m, shape.n, shape.k, a.count, alpha, a.descr,
                                     a.values, a.offsets, a.indices, b, dense.stride(), beta, c,
                                     product.stride());
        });
      }
    }
  });
}

TEST_F(GpuCusparse, MultipliesADenseMatrixByASparseOne) {
  in_each_setting([](Bench& bench) {
    for (const Shape& shape : kShapes) {
      SCOPED_TRACE(shape);
      const Matrix dense = bench.random(shape.m, shape.k);
      const Matrix matrix = bench.random(shape.k, shape.n, shape.density);
      const GpuCsr b = bench.upload(matrix.after(kTranspose), 0);
      expect_blend(bench, dense * matrix, [&](const void* alpha, const void* beta, void* c) {
        return TYPED(bench, gemmi)(shape.m, shape.n, shape.k, b.count, alpha,
                                   bench.upload(dense.padded()), dense.stride(), b.values,
                                   b.offsets, b.indices, beta, c, dense.stride());
      });
    }
  });
}

// The two steps in which a program gets a sparse result.
void expect_sparse(Bench& bench, const Matrix& expected, int base,
                   const std::function<Status(const GpuCsr&, int*)>& count,
                   const std::function<Status(const GpuCsr&)>& compute) {
  const GpuCsr c = bench.room_for(expected, base);
  int* total = bench.new_count();
  ASSERT_OK(count(c, total));
  ASSERT_EQ(bench.count_in(total), c.count);
  ASSERT_OK(compute(c));
  EXPECT_TRUE(bench.holds(c, expected));
}

TEST_F(GpuCusparse, MultipliesSparseMatrices) {
  in_each_setting([](Bench& bench) {
    for (const Shape& shape : kShapes) {
      for (int ops = 0; ops < 9; ++ops) {
        const int op_a = ops / 3;
        const int op_b = ops % 3;
        SCOPED_TRACE(testing::Message() << shape << ", operations " << op_a << op_b);
        const Matrix left = bench.random(shape.m, shape.k, shape.density);
        const Matrix right = bench.random(shape.k, shape.n, 0.3);
        const GpuCsr a = bench.upload(left.after(op_a), bench.base);
        const GpuCsr b = bench.upload(right.after(op_b), ops % 2);
        expect_sparse(
            bench, left * right, ops / 2 % 2,
            [&](const GpuCsr& c, int* total) {
              return bench.cusparse.XcsrgemmNnz(
                  bench.handle, op_a, op_b, shape.m, shape.n, shape.k, a.descr, a.count, a.offsets,
                  a.indices, b.descr, b.count, b.offsets, b.indices, c.descr, c.offsets, total);
            },
            [&](const GpuCsr& c) {
              return TYPED(bench, csrgemm)(op_a, op_b, shape.m, shape.n, shape.k, a.descr, a.count,
                                           a.values, a.offsets, a.indices, b.descr, b.count,
                                           b.values, b.offsets, b.indices, c.descr, c.values,
                                           c.offsets, c.indices);
            });
      }
    }
  });
}

void expect_product_and_sum(Bench& bench, const Shape& shape, bool has_product, bool has_addend) {
  const Matrix left = bench.random(shape.m, shape.k, shape.density);
  const Matrix right = bench.random(shape.k, shape.n, 0.3);
  const Matrix addend = bench.random(shape.m, shape.n, 0.3);
  const Number factors[] = {bench.number(), bench.number()};
  const Matrix none(shape.m, shape.n);
  const Matrix expected = (has_product ? factors[0] * (left * right) : none) +
                          (has_addend ? factors[1] * addend : none);
  const void* alpha = has_product ? bench.scalar(factors[0]) : nullptr;
  const void* beta = has_addend ? bench.scalar(factors[1]) : nullptr;
  const GpuCsr a = bench.upload(left, bench.base);
  const GpuCsr b = bench.upload(right, bench.base);
  const GpuCsr d = bench.upload(addend, bench.base);
  Info info = nullptr;
  size_t bytes = 0;
  ASSERT_OK(bench.cusparse.CreateCsrgemm2Info(&info));
  ASSERT_OK(TYPED(bench, csrgemm2_bufferSizeExt)(
      shape.m, shape.n, shape.k, alpha, a.descr, a.count, a.offsets, a.indices, b.descr, b.count,
      b.offsets, b.indices, beta, d.descr, d.count, d.offsets, d.indices, info, &bytes));
  void* buffer = bench.buffer(bytes);
  expect_sparse(
      bench, expected, bench.base,
      [&](const GpuCsr& c, int* total) {
        return bench.cusparse.Xcsrgemm2Nnz(bench.handle, shape.m, shape.n, shape.k, a.descr,
                                           a.count, a.offsets, a.indices, b.descr, b.count,
                                           b.offsets, b.indices, d.descr, d.count, d.offsets,
                                           d.indices, c.descr, c.offsets, total, info, buffer);
      },
      [&](const GpuCsr& c) {
        return TYPED(bench, csrgemm2)(
            shape.m, shape.n, shape.k, alpha, a.descr, a.count, a.values, a.offsets, a.indices,
            b.descr, b.count, b.values, b.offsets, b.indices, beta, d.descr, d.count, d.values,
            d.offsets, d.indices, c.descr, c.values, c.offsets, c.indices, info, buffer);
      });
  EXPECT_OK(bench.cusparse.DestroyCsrgemm2Info(info));
}

TEST_F(GpuCusparse, AddsToAProductAndLeavesOutTermsWithoutAFactor) {
  in_each_setting([](Bench& bench) {
    for (const Shape& shape : kShapes) {
      for (const int terms : {1, 2, 3}) {
        SCOPED_TRACE(testing::Message() << shape << ", terms " << terms);
        expect_product_and_sum(bench, shape, terms != 2, terms != 1);
      }
    }
  });
}

TEST_F(GpuCusparse, AddsSparseMatrices) {
  in_each_setting([](Bench& bench) {
    for (const Shape& shape : kShapes) {
      for (int variant = 0; variant < 8; ++variant) {
        SCOPED_TRACE(testing::Message() << shape << ", variant " << variant);
        const Matrix left = bench.random(shape.m, shape.k, shape.density);
        const Matrix right = bench.random(shape.m, shape.k, variant < 4 ? 0.3 : 0);
        const Number alpha = bench.number();
        const Number beta = variant == 0 ? 0 : bench.number();
        const GpuCsr a = bench.upload(left, bench.base);
        const GpuCsr b = bench.upload(right, variant % 2);
        expect_sparse(
            bench, alpha * left + beta * right, variant / 2 % 2,
            [&](const GpuCsr& c, int* total) {
              return bench.cusparse.XcsrgeamNnz(bench.handle, shape.m, shape.k, a.descr, a.count,
                                                a.offsets, a.indices, b.descr, b.count, b.offsets,
                                                b.indices, c.descr, c.offsets, total);
            },
            [&](const GpuCsr& c) {
              return TYPED(bench, csrgeam)(shape.m, shape.k, bench.scalar(alpha), a.descr, a.count,
                                           a.values, a.offsets, a.indices, bench.scalar(beta),
                                           b.descr, b.count, b.values, b.offsets, b.indices,
                                           c.descr, c.values, c.offsets, c.indices);
            });
      }
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::cusparse
