#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/harness/host.h"
#include "tests/shim/cudnn/old_copies.h"

namespace cudnn_shim::test {
namespace {

constexpr const char* kNvrtcOfOlderGpus = R"(
    int nvrtcCreateProgram() { return 0; }
    int nvrtcDestroyProgram() { return 0; }
    int nvrtcCompileProgram() { return 5; }
    int nvrtcGetProgramLogSize(void* program, long* size) { *size = 0; return 0; })";

using GpuKernelCompiler = GpuTest;

TEST_F(GpuKernelCompiler, IsTheNextNvrtcIfTheLoadedOneDoesNotKnowTheGpu) {
  const ScratchFolder scratch;
  const std::string log =
      on_gpu({{"CUDNN_SHIM_KERNELS", "forced"}, {"XDG_CACHE_HOME", scratch.path()}}, [&] {
        int driver = 0;
        start_driver().cuDriverGetVersion(&driver);
        load_mock(make_library(scratch.path() / concat("libnvrtc.so.", driver / 1000),
                               kNvrtcOfOlderGpus));
        Host host(7);
        const Tensor x = host.random_tensor({1, 1, 4, 4}), y = host.random_tensor({1, 1, 4, 4});
        const Tensor w = host.random_tensor({1, 1, 1, 1});
        ASSERT_OK(host.ConvolutionForward(host.handle, host.factor(1), x.desc, x.data,
                                          host.filter(w.layout.dims), w.data,
                                          host.convolution({{0, 0}, {1, 1}, {1, 1}}), 0, nullptr, 0,
                                          host.factor(0), y.desc, y.data));
        EXPECT_TRUE(host.holds(y, blend(w.initial[0], x.initial, 0, x.initial)));
      });
  EXPECT_EQ(log, "");
}

}  // namespace
}  // namespace cudnn_shim::test
