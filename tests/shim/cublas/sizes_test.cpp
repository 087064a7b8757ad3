// Each translated product, with each of its dimensions past what a grid or an int can hold.
#include "tests/harness/tiled.h"
#include "tests/shim/cublas/client.h"

namespace cudnn_shim::test::large_products {
namespace {

using namespace cublas::data_type;

struct Sides {
  int m;
  int n;
  int k;
  int batch = 1;
};

// So few of a long sum's terms are not zero that even half holds it exactly.
std::vector<double> right_pattern(int k) {
  if (k < 100) return {1, 0, -1, 1, 1, 0, -1};
  std::vector<double> pattern(4099);
  pattern[17] = 1;
  return pattern;
}

// c = 2 a b - c, in matrices that follow each other without gaps.
struct Operands {
  Operands(const Sides& given, DataType of) : s(given), type(of) {}

  testing::AssertionResult are_left_by(cublas::Status status) const {
    if (status != cublas::Status::kSuccess)
      return testing::AssertionFailure() << cublas::status_name(status);
    for (const int64_t matrix : probes_below(s.batch)) {
      for (const int64_t column : probes_below(s.n)) {
        std::vector<std::pair<int64_t, double>> terms;
        for (int64_t i = 0; i < s.k; ++i) {
          const double factor = b.initial(matrix * b_size + column * s.k + i);
          if (factor != 0) terms.emplace_back(matrix * a_size + i * s.m, factor);
        }
        for (const int64_t row : probes_below(s.m)) {
          const int64_t at = matrix * c_size + column * s.m + row;
          double expected = -c.initial(at);
          for (const auto& [start, factor] : terms) expected += 2 * factor * a.initial(start + row);
          if (c[at] != expected)
            return testing::AssertionFailure() << "(" << matrix << ", " << row << ", " << column
                                               << ") is " << c[at] << ", not " << expected;
        }
      }
    }
    return testing::AssertionSuccess();
  }

  Sides s;
  DataType type;
  int64_t a_size = int64_t{s.m} * s.k;
  int64_t b_size = int64_t{s.k} * s.n;
  int64_t c_size = int64_t{s.m} * s.n;
  Tiled a{type, a_size* s.batch, {1, 2, 0, 1, 2, 2, 1, 0, 1, 1, 2}};
  Tiled b{type, b_size* s.batch, right_pattern(s.k)};
  Tiled c{type, c_size* s.batch, {4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};
};

constexpr float kFactors[] = {2, -1};
constexpr std::uint16_t kHalfFactors[] = {0x4000, 0xBC00};

class LargeBlas {
 public:
  LargeBlas() { EXPECT_OK(blas_.Create_v2(&handle_)); }

  void expect_sgemm(const Sides& s) const {
    expect("Sgemm", s, DataType::kFloat, [&](const Operands& o) {
      return blas_.Sgemm_v2(handle_, 0, 0, s.m, s.n, s.k, kFactors, o.a.data(), s.m, o.b.data(),
                            s.k, kFactors + 1, o.c.data(), s.m);
    });
  }

  void expect_single_products(const Sides& s) const {
    expect_sgemm(s);
    expect("Hgemm", s, DataType::kHalf, [&](const Operands& o) {
      return blas_.Hgemm(handle_, 0, 0, s.m, s.n, s.k, kHalfFactors, o.a.data(), s.m, o.b.data(),
                         s.k, kHalfFactors + 1, o.c.data(), s.m);
    });
    expect("GemmEx", s, DataType::kHalf, [&](const Operands& o) {
      return blas_.GemmEx(handle_, 0, 0, s.m, s.n, s.k, kFactors, o.a.data(), kHalf, s.m,
                          o.b.data(), kHalf, s.k, kFactors + 1, o.c.data(), kHalf, s.m, kFloat, 99);
    });
    expect("LtMatmul", s, DataType::kFloat, [&](const Operands& o) { return by_lt(o); });
  }

  void expect_batches(const Sides& s) const {
    expect_strided_batches(s);
    expect("HgemmBatched", s, DataType::kHalf, [&](const Operands& o) {
      return blas_.HgemmBatched(handle_, 0, 0, s.m, s.n, s.k, kHalfFactors, list(o.a, o.a_size, s),
                                s.m, list(o.b, o.b_size, s), s.k, kHalfFactors + 1,
                                list(o.c, o.c_size, s), s.m, s.batch);
    });
    expect("GemmBatchedEx", s, DataType::kFloat, [&](const Operands& o) {
      return blas_.GemmBatchedEx(handle_, 0, 0, s.m, s.n, s.k, kFactors, list(o.a, o.a_size, s),
                                 kFloat, s.m, list(o.b, o.b_size, s), kFloat, s.k, kFactors + 1,
                                 list(o.c, o.c_size, s), kFloat, s.m, s.batch, kFloat, -1);
    });
  }

  void expect_strided_batches(const Sides& s) const {
    expect("HgemmStridedBatched", s, DataType::kHalf, [&](const Operands& o) {
      return blas_.HgemmStridedBatched(handle_, 0, 0, s.m, s.n, s.k, kHalfFactors, o.a.data(), s.m,
                                       o.a_size, o.b.data(), s.k, o.b_size, kHalfFactors + 1,
                                       o.c.data(), s.m, o.c_size, s.batch);
    });
    expect("GemmStridedBatchedEx", s, DataType::kFloat, [&](const Operands& o) {
      return blas_.GemmStridedBatchedEx(handle_, 0, 0, s.m, s.n, s.k, kFactors, o.a.data(), kFloat,
                                        s.m, o.a_size, o.b.data(), kFloat, s.k, o.b_size,
                                        kFactors + 1, o.c.data(), kFloat, s.m, o.c_size, s.batch,
                                        kFloat, -1);
    });
  }

  cublas::Status by_lt(const Operands& o, const void* algorithm = nullptr) const {
    const auto layout = [&](int rows, int columns) {
      void* made = nullptr;
      EXPECT_OK(blas_.LtMatrixLayoutCreate(&made, kFloat, rows, columns, rows));
      return made;
    };
    void* operation = nullptr;
    EXPECT_OK(blas_.LtMatmulDescCreate(&operation, kFloat, -1));
    void* c = layout(o.s.m, o.s.n);
    return blas_.LtMatmul(handle_, operation, kFactors, o.a.data(), layout(o.s.m, o.s.k),
                          o.b.data(), layout(o.s.k, o.s.n), kFactors + 1, o.c.data(), c, o.c.data(),
                          c, algorithm, nullptr, 0, nullptr);
  }

 private:
  static void expect(const char* name, const Sides& s, DataType type,
                     const std::function<cublas::Status(const Operands&)>& run) {
    const Operands operands(s, type);
    EXPECT_TRUE(operands.are_left_by(run(operands)))
        << name << ", " << s.batch << " of " << s.m << " by " << s.k << " by " << s.n;
  }

  void* list(const Tiled& matrices, int64_t size, const Sides& s) const {
    std::vector<void*> starts(s.batch);
    for (int i = 0; i < s.batch; ++i) starts[i] = matrices.data(i * size);
    void* on_gpu = nullptr;
    driver_.cuMemAlloc_v2(&on_gpu, starts.size() * sizeof(void*));
    driver_.cuMemcpyHtoD_v2(on_gpu, static_cast<void*>(starts.data()),
                            starts.size() * sizeof(void*));
    return on_gpu;
  }

  Driver driver_ = start_driver();
  cublas::Client blas_{101};
  cublas::Handle handle_ = nullptr;
};

class GpuCublasSizes : public GpuTest {
 protected:
  static std::string with_blas(Variables variables,
                               const std::function<void(const LargeBlas&)>& body) {
    variables.emplace("CUDNN_SHIM_CUBLAS_BACKEND", Environment::current().get("TEST_CUBLAS"));
    return on_gpu(variables, [&] {
      body(LargeBlas());
      std::exit(0);  // which prints the summary
    });
  }

  static std::string with_forced_kernels(const std::function<void(const LargeBlas&)>& body) {
    return with_blas({{"CUDNN_SHIM_FAST", "1"},
                      {"CUDNN_SHIM_KERNELS", "forced"},
                      {"CUDNN_SHIM_LOG", "info"},
                      {"XDG_CACHE_HOME", build_folder() / "tests/cache"}},
                     body);
  }
};

constexpr const char* kRanOwnKernels = "ran as the shim's own kernels";
constexpr Sides kSidesPastInt[] = {{50'000, 44'000, 8}, {50'000, 8, 44'000}, {8, 50'000, 44'000}};

TEST_F(GpuCublasSizes, Multiplies) {
  with_blas({}, [](const LargeBlas& blas) {
    for (const int side : kLargeSides) {
      for (const Sides& s : {Sides{side, 5, 3}, {5, side, 3}, {3, 2, side}}) {
        blas.expect_single_products(s);
        blas.expect_batches({s.m, s.n, s.k, 2});
      }
      blas.expect_batches({5, 3, 4, side});
    }
  });
}

TEST_F(GpuCublasSizes, MultipliesByItsOwnKernels) {
  const std::string log = with_forced_kernels([](const LargeBlas& blas) {
    for (const int side : kLargeSides) {
      for (const Sides& s : {Sides{side, 128, 96}, {128, side, 96}, {128, 128, side}})
        blas.expect_sgemm(s);
    }
  });
  EXPECT_THAT(log, HasSubstr(kRanOwnKernels));
}

TEST_F(GpuCublasSizes, MultipliesPastInt) {
  NEEDS_ROOM_PAST_INT();
  with_blas({}, [](const LargeBlas& blas) {
    for (const Sides& s : kSidesPastInt) blas.expect_single_products(s);
    blas.expect_batches({200, 160, 2, 70'001});
  });
}

TEST_F(GpuCublasSizes, KeepsItsOwnKernelsFromMatricesPastInt) {
  NEEDS_ROOM_PAST_INT();
  const std::string log = with_forced_kernels([](const LargeBlas& blas) {
    for (const Sides& s : kSidesPastInt) blas.expect_sgemm(s);
  });
  EXPECT_THAT(log, testing::Not(HasSubstr(kRanOwnKernels)));
}

// The words are those that cublasLtMatmulAlgoInit of cuBLAS 10.2 and 11.11 leave for floats, with a
// tile and a number of splits set. The last is for half data.
TEST_F(GpuCublasSizes, LtMultipliesWithAnAlgorithmThatAnOlderReleaseStored) {
  with_blas({}, [](const LargeBlas& blas) {
    for (const uint64_t number : {0, 1, 3, 10, 13, 21}) {
      for (const uint64_t tile : {0, 11, 20}) {
        const uint64_t kernel = number + (tile << 32U);
        const uint64_t splits = tile == 11 ? 4 : 1;
        const uint64_t stored[][8] = {
            {kernel, splits, 0, 10202},
            {kernel, splits << 32U, 0, 0, 0x1B1FF'00000001, 0, 0x44'00000000},
            {kernel, splits << 32U, 0, 0, 0x1B1FF'00000001, 0x2'00000002, 0x44'00020002}};
        for (const auto& algorithm : stored) {
          const Operands operands({96, 72, 64}, DataType::kFloat);
          EXPECT_TRUE(operands.are_left_by(blas.by_lt(operands, algorithm)))
              << number << ", " << tile << ", " << &algorithm - stored;
        }
      }
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::test::large_products
