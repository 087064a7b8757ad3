#include "symbols/nvtx/library.h"
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

class MissingNvtx : public RealLibraryTest {};

TEST_F(MissingNvtx, AnswersAsTheRealOneDoesWithoutAProfiler) {
  const ScratchFolder scratch;
  const Path folder = real_cudnn_folder("cublas10.2");
  const Path program = make_program(scratch.path() / "a", R"(
      long nvtxDomainCreateA(), nvtxRangeStartA(), nvtxDomainRegisterStringA();
      int main(void) {
        long domain = nvtxDomainCreateA("d"), range = nvtxRangeStartA("r");
        int depth = nvtxRangePushA("p");
        nvtxMarkA("m"), nvtxNameOsThreadA(1, "t"), nvtxRangeEnd(range);
        printf("%ld %ld %d %d %ld", domain, range, depth, nvtxRangePop(), nvtxDomainRegisterStringA(domain, "s"));
        return 0;
      })",
                                    {folder / "libnvToolsExt.so.1"});
  const Outcome real = run_program({program}, {{"LD_LIBRARY_PATH", folder}});
  ASSERT_EQ(real.status, 0);
  const Path shims = shim_folder({&nvtx::kLibrary, nvtx::kLibrary.generations.front().number});
  const Outcome ours = run_program({program}, {{"LD_LIBRARY_PATH", shims}});
  EXPECT_EQ(ours.out + ours.err, real.out);
  EXPECT_EQ(run_through_shim({}, {program}).out, real.out);
}

}  // namespace
}  // namespace cudnn_shim::test
