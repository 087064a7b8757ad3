// A program that brings a real old library, whose PTX is complete and computes wrongly here.
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

// Takes a tall matrix to the sparse form and back.
constexpr const char* kRoundTrip = R"(
    enum { ROWS = 70000, COLUMNS = 6, ALL = ROWS * COLUMNS };
    void* shared(long count) { void* p; cudaMallocManaged(&p, 4 * count, 1); return p; }
    int main(void) {
      void *handle, *kind;
      float *dense = shared(ALL), *back = shared(ALL), *values = shared(ALL);
      int *counts = shared(ROWS), *starts = shared(ROWS + 1), *columns = shared(ALL);
      int i, total, wrong = 0;
      for (i = 0; i < ALL; ++i) dense[i] = i % 7 < 3 ? i % 1000 + 1 : 0;
      if (cusparseCreate(&handle) || cusparseCreateMatDescr(&kind) ||
          cusparseSnnz(handle, 0, ROWS, COLUMNS, kind, dense, ROWS, counts, &total) ||
          cusparseSdense2csr(handle, ROWS, COLUMNS, kind, dense, ROWS, counts, values, starts, columns) ||
          cusparseScsr2dense(handle, ROWS, COLUMNS, kind, values, starts, columns, back, ROWS) ||
          cudaDeviceSynchronize())
        return puts("refused"), 0;
      for (i = 0; i < ALL; ++i) wrong += back[i] != dense[i];
      return printf("%d wrong\n", wrong), 0;
    })";

using GpuOldCusparse = GpuTest;

TEST_F(GpuOldCusparse, GivesWayToANewerOneOrIsRefused) {
  for (const auto& [toolkit, runtime, sparse] :
       {std::tuple("cublas10.0", "libcudart.so.10.0", "libcusparse.so.10.0"),
        std::tuple("cublas10.2", "libcudart.so.10.2", "libcusparse.so.10")}) {
    const Path folder = real_cudnn_folder(toolkit);
    if (folder.empty()) GTEST_SKIP() << "needs packaging/install-real-cudnn.sh";
    const ScratchFolder scratch;
    const Path program =
        make_program(scratch.path() / "program", kRoundTrip,
                     {folder / runtime, folder / sparse, "-Wl,-rpath," + folder.string()});
    EXPECT_EQ(run_program({shimcheck_program(), "run", "--", program}).out, "0 wrong\n") << toolkit;
    const Outcome alone =
        run_program({shimcheck_program(), "run", "--cusparse-backend", folder, "--", program});
    EXPECT_THAT(alone.out, testing::AnyOf("0 wrong\n", "refused\n")) << toolkit << alone.err;
  }
}

}  // namespace
}  // namespace cudnn_shim::test
