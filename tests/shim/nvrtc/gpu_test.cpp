#include "capability/gpu/machine.h"
#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/shim/nvrtc/compiler.h"

namespace cudnn_shim::test {
namespace {

// TEST_NVRTC names another one. From CUDA 11.1 on, the program asks for machine code.
class GpuNvrtc : public GpuTest {
 protected:
  static Path nvrtc() {
    const std::string named = Environment::current().get("TEST_NVRTC");
    return named.empty() ? nvrtc_of("cublas10.0") : Path(named);
  }

  void SetUp() override {
    if (nvrtc().empty()) GTEST_SKIP() << "needs CUDA 10.0: run packaging/install-real-cudnn.sh";
    GpuTest::SetUp();
  }

  static void hooked(const std::function<void()>& body) {
    const std::string path =
        concat(nvrtc().parent_path(), ":", Environment::current().get("LD_LIBRARY_PATH"));
    restarted({{"LD_PRELOAD", hook_file(kJitLibrary)}, {"LD_LIBRARY_PATH", path}}, body);
  }

  // Only for a child: it starts the driver, and a process that has done so cannot fork more tests.
  static Version capability() { return probe_machine().gpus.front().capability; }

  // The kernel is answer(int* p), and has a word for each thread. They start as zeros.
  static std::vector<int> results_of(const std::string& source, unsigned blocks = 1,
                                     unsigned threads = 1) {
    const Version gpu = capability();
    const std::string option = concat("--gpu-architecture=sm_", gpu.major, gpu.minor);
    const Compiled compiled = compile_with(nvrtc(), Reach::kByLinking, {option.c_str()}, source);
    EXPECT_EQ(compiled.status, 0) << compiled.log;
    const Driver driver = start_driver();
    void* module = nullptr;
    void* kernel = nullptr;
    void* memory = nullptr;
    std::vector<int> results(blocks * threads);
    const size_t bytes = results.size() * sizeof(int);
    const std::string& code = compiled.machine_code.empty() ? compiled.ptx : compiled.machine_code;
    EXPECT_EQ(driver.cuModuleLoadData(&module, code.data()), 0);
    EXPECT_EQ(driver.cuModuleGetFunction(&kernel, module, "answer"), 0);
    EXPECT_EQ(driver.cuMemAlloc_v2(&memory, bytes), 0);
    EXPECT_EQ(driver.cuMemsetD8Async(memory, 0, bytes, nullptr), 0);
    void* arguments[] = {&memory};
    EXPECT_EQ(
        driver.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr),
        0);
    EXPECT_EQ(driver.cuMemcpyDtoH_v2(results.data(), memory, bytes), 0);
    return results;
  }
};

TEST_F(GpuNvrtc, AnOldOneMakesCodeThatThisGpuRuns) {
  hooked([] { EXPECT_THAT(results_of(kAnswerSource), testing::ElementsAre(42)); });
}

// Each thread leaves a loop after as many rounds as its lane says. Then the warp adds the rounds
// up.
TEST_F(GpuNvrtc, AWarpIsInStepAgainAfterADivergentLoop) {
  constexpr const char* kLoops[] = {"while (atomicCAS(p + i, v, v + 1) < lane) ++v;",
                                    "while (v + ((volatile int*)p)[i] < lane) ++v;"};
  constexpr const char* kSums[] = {
      "for (int d = 16; d > 0; d /= 2) v += __shfl_xor(v, d);",
      "int sum = 0; for (int b = 0; b < 5; ++b) sum += __popc(__ballot(v >> b & 1)) << b; v = sum;",
      "__shared__ volatile int s[256]; const int t = threadIdx.x;"
      "for (int d = 16; d > 0; d /= 2) { s[t] = v; v += s[t ^ d]; }"};
  hooked([&] {
    for (const char* loop : kLoops) {
      for (const char* sum : kSums) {
        const std::string source =
            concat(R"(extern "C" __global__ void answer(int* p) {)",
                   "const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = i % 32; int v = 0;",
                   loop, sum, "p[i] = v; }");
        EXPECT_EQ(std::ranges::count(results_of(source, 32, 256), 31 * 32 / 2), 32 * 256)
            << loop << sum;
      }
    }
  });
}

TEST_F(GpuNvrtc, AWarpsThreadsTakeALockInTurn) {
  hooked([] {
    if (capability() < Version{7, 0}) GTEST_SKIP() << "needs Volta or later";
    EXPECT_THAT(results_of(R"(__device__ int lock;
    extern "C" __global__ void answer(int* p) {
      int tries = 0;
      while (atomicCAS(&lock, 0, 1) != 0 && tries < 100000) ++tries;
      p[threadIdx.x] = tries < 100000;
      atomicExch(&lock, 0);
    })",
                           1, 32),
                testing::Each(1));
  });
}

TEST_F(GpuNvrtc, AKernelThatOnlyNewerGpusHaveStillComputes) {
  hooked([] {
    if (capability() < Version{7, 0}) GTEST_SKIP() << "needs Volta or later";
    EXPECT_THAT(results_of(R"(extern "C" __global__ void answer(int* p) {
#if __CUDA_ARCH__ >= 700
      p[threadIdx.x] = __match_any_sync(3, 1);
#endif
    })",
                           1, 2),
                testing::ElementsAre(3, 3));
  });
}

}  // namespace
}  // namespace cudnn_shim::test
