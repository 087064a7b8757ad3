#include <algorithm>

#include "tests/shim/cusparse/bench.h"

namespace cudnn_shim::cusparse {
namespace {

struct Triangle {
  int size;
  double density;
  int op = operation::kPlain;
  bool is_upper = false;
  bool is_unit = false;
  bool is_reversed = false;
};

// The matrix also has entries in the other triangle, and on the diagonal if that is to be ignored.
class TriangularSystem {
 public:
  TriangularSystem(Bench& bench, const Triangle& t)
      : stored((1.0 / t.size) * bench.random(t.size, t.size, t.density)), bench_(bench), t_(t) {
    // No release takes a matrix without entries.
    for (int i = 0; i < (t.is_unit ? 1 : t.size); ++i)
      stored.at(i, i) = {4. + bench.number(), true};
  }

  Matrix meant() const {
    Matrix triangle = stored;
    for (int row = 0; row < t_.size; ++row) {
      for (int column = 0; column < t_.size; ++column) {
        if (t_.is_upper ? column < row : column > row) triangle.at(row, column) = {};
      }
      if (t_.is_unit) triangle.at(row, row) = {1, true};
    }
    return triangle.after(t_.op);
  }

  GpuCsr upload() const {
    const GpuCsr a = bench_.upload(stored, bench_.base, t_.is_reversed);
    EXPECT_OK(bench_.cusparse.SetMatFillMode(a.descr, t_.is_upper ? 1 : 0));
    EXPECT_OK(bench_.cusparse.SetMatDiagType(a.descr, t_.is_unit ? 1 : 0));
    return a;
  }

  Matrix stored;

 private:
  Bench& bench_;
  Triangle t_;
};

// The steps of csrsv2 or csrsm2, as a program takes them. The analysis sees other values than the
// solve, as it does where a factorization comes between them.
class TriangularSolver {
 public:
  // Without `op_b` it is csrsv2.
  TriangularSolver(Bench& bench, const Triangle& t, const GpuCsr& a, std::optional<int> op_b,
                   int sides, int policy)
      : bench_(bench), t_(t), a_(a), op_b_(op_b), sides_(sides), policy_(policy) {
    void* early = bench.upload(Numbers(a.count, 1));
    size_t bytes = 0;
    if (op_b) {
      const void* b = bench.upload(Numbers((t.size + 2) * (sides + 2)));
      EXPECT_OK(bench.cusparse.CreateCsrsm2Info(&info_));
      EXPECT_OK(matrix_step(TYPED(bench, csrsm2_bufferSizeExt), 1, early, b, &bytes));
      EXPECT_OK(
          matrix_step(TYPED(bench, csrsm2_analysis), 1, early, b, buffer_ = bench.buffer(bytes)));
      return;
    }
    int narrow = 0;
    EXPECT_OK(bench.cusparse.CreateCsrsv2Info(&info_));
    EXPECT_OK(vector_step(TYPED(bench, csrsv2_bufferSize), early, &narrow));
    EXPECT_OK(vector_step(TYPED(bench, csrsv2_bufferSizeExt), early, &bytes));
    EXPECT_EQ(bytes, static_cast<size_t>(narrow));
    EXPECT_OK(
        vector_step(TYPED(bench, csrsv2_analysis), early, policy, buffer_ = bench.buffer(bytes)));
  }
  TriangularSolver(const TriangularSolver&) = delete;
  TriangularSolver& operator=(const TriangularSolver&) = delete;
  ~TriangularSolver() {
    EXPECT_OK(op_b_ ? bench_.cusparse.DestroyCsrsm2Info(info_)
                    : bench_.cusparse.DestroyCsrsv2Info(info_));
  }

  // Gives the solutions, as Matrix::padded() lays them out.
  void* solve(Number alpha, const Matrix& b, bool is_in_place) {
    void* given = bench_.upload(b.after(op_b_.value_or(operation::kPlain)).padded());
    if (op_b_) {
      EXPECT_OK(matrix_step(TYPED(bench_, csrsm2_solve), alpha, a_.values, given, buffer_));
      return given;
    }
    void* x = is_in_place ? given : bench_.upload((kNan * b).padded());
    EXPECT_OK(TYPED(bench_, csrsv2_solve)(t_.op, t_.size, a_.count, bench_.scalar(alpha), a_.descr,
                                          a_.values, a_.offsets, a_.indices, info_, given, x,
                                          policy_, buffer_));
    return x;
  }

  int zero_pivot() {
    int* position = bench_.new_count();
    const Status status = op_b_ ? bench_.cusparse.Xcsrsm2_zeroPivot(bench_.handle, info_, position)
                                : bench_.cusparse.Xcsrsv2_zeroPivot(bench_.handle, info_, position);
    const int found = bench_.count_in(position);
    EXPECT_EQ(status, found == -1 ? Status::kSuccess : Status::kZeroPivot);
    return found;
  }

 private:
  template <class Step, class... Rest>
  Status vector_step(Step step, void* values, Rest... rest) {
    return step(t_.op, t_.size, a_.count, a_.descr, values, a_.offsets, a_.indices, info_, rest...);
  }

  template <class Step, class Sides, class Last>
  Status matrix_step(Step step, Number alpha, void* values, Sides b, Last last) {
    const int stride = (op_b_ == operation::kPlain ? t_.size : sides_) + 2;
    return step(t_.size % 2, t_.op, op_b_.value_or(0), t_.size, sides_, a_.count,
                bench_.scalar(alpha), a_.descr, values, a_.offsets, a_.indices, b, stride, info_,
                policy_, last);
  }

  Bench& bench_;
  Triangle t_;
  GpuCsr a_;
  std::optional<int> op_b_;
  int sides_;
  int policy_;
  Info info_ = nullptr;
  void* buffer_ = nullptr;
};

constexpr std::optional<int> kTriangularSolvers[] = {std::nullopt, operation::kPlain,
                                                     operation::kTranspose};

// All operations, both triangles and both kinds of diagonal. Over the settings,
// each of them meets each shape.
void expect_solutions(Bench& bench, int turn) {
  constexpr Triangle kKinds[] = {
      {1, 1}, {6, 0}, {9, 0.5}, {75, 0.9}, {.size = 41, .density = 0.7, .is_reversed = true}};
  for (int variant = 0; variant < 12; ++variant) {
    Triangle t = kKinds[(variant + turn) % std::size(kKinds)];
    t.op = variant % 3;
    t.is_upper = variant / 3 % 2 == 1;
    t.is_unit = variant >= 6;
    const int size = t.size;
    const TriangularSystem system(bench, t);
    const GpuCsr a = system.upload();
    const Matrix meant = system.meant();
    for (const std::optional<int> op_b : kTriangularSolvers) {
      SCOPED_TRACE(testing::Message() << "size " << size << ", variant " << variant << ", sides "
                                      << op_b.value_or(-1));
      const int sides = op_b ? 1 + variant % 2 * (size < 10 ? 36 : 2) : 1;
      TriangularSolver solver(bench, t, a, op_b, sides, (variant / 2 + size) % 2);
      const Number alpha = bench.number();
      const Matrix x = bench.random(size, sides);
      ASSERT_TRUE(bench.holds(solver.solve(alpha, meant * x, turn / 2 % 2 == 0),
                              (alpha * x).after(op_b.value_or(operation::kPlain)).padded(), 1e-5));
    }
  }
}

TEST_F(GpuCusparse, SolvesTriangularSystems) {
  in_each_setting([turn = 0](Bench& bench) mutable { expect_solutions(bench, turn++); });
}

TEST_F(GpuCusparse, FindsAMissingPivotInTheAnalysisAndAZeroInTheSolve) {
  in_each_setting([turn = 0](Bench& bench) mutable {
    for (int variant = turn++ % 5; variant < 12; variant += 5) {
      const bool is_missing = variant >= 6;
      const Triangle t{12, 0.5, variant % 3, variant / 3 % 2 == 1, false};
      TriangularSystem system(bench, t);
      system.stored.at(4, 4) = system.stored.at(9, 9) = {0, !is_missing};
      for (const std::optional<int> op_b : kTriangularSolvers) {
        SCOPED_TRACE(testing::Message()
                     << "variant " << variant << ", sides " << op_b.value_or(-1));
        TriangularSolver solver(bench, t, system.upload(), op_b, 1, variant % 2);
        EXPECT_EQ(solver.zero_pivot(), is_missing ? 4 + bench.base : -1);
        solver.solve(1, bench.random(12, 1), true);
        EXPECT_EQ(solver.zero_pivot(), 4 + bench.base);
      }
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::cusparse
