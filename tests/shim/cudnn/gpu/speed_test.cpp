// Graph plans and CUDNN_SHIM_FAST, in the situations that could make them wrong.
#include <thread>

#include "tests/harness/devices.h"
#include "tests/shim/cudnn/gpu/convolution_case.h"

namespace cudnn_shim::test::speed {
namespace {

ConvolutionSpec plain(Dims x = {4, 16, 20, 20}, Dims w = {24, 16, 3, 3}) {
  return {.x = std::move(x),
          .w = std::move(w),
          .window = {{1, 1}, {1, 1}, {1, 1}},
          .alpha = 1,
          .beta = 0};
}

// A driver function that the product has no use for.
template <class... Arguments>
int drive(void* driver, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...);
}

Scratch workspace_for(Host& host, const ConvolutionCase& c, Pass pass, ConvolutionAlgo algo) {
  size_t bytes = 0;
  must(c.workspace_size(pass, algo, bytes));
  return host.scratch(bytes);
}

// The parameter is CUDNN_SHIM_FAST.
class GpuSpeed : public GpuTest, public testing::WithParamInterface<int> {
 protected:
  std::string with(Variables variables, const std::function<void()>& body) const {
    variables.emplace("CUDNN_SHIM_FAST", std::to_string(GetParam()));
    variables.emplace("XDG_CACHE_HOME", cache_.path());
    variables.merge(over_any_9());
    return in_child(variables, body);
  }

  ScratchFolder cache_;
};
INSTANTIATE_TEST_SUITE_P(Fast, GpuSpeed, testing::Values(0, 1));

TEST_P(GpuSpeed, TakesItsOwnWayAndGivesTheSameBitsFromTheFirstCallOn) {
  const std::string log = with({{"CUDNN_SHIM_LOG", "info"}}, [] {
    Host host(7);
    const ConvolutionCase c(host, plain());
    for (const Pass pass : kPasses) {
      const Scratch workspace = workspace_for(host, c, pass, 1);
      EXPECT_TRUE(c.is_right(pass, 1, workspace));
      const double first = c.error(pass);
      for (const Scratch& each : {workspace, host.scratch(workspace.bytes + (64U << 20U))}) {
        EXPECT_OK(c.run(pass, 1, each));
        EXPECT_EQ(c.error(pass), first);
      }
      // Nor has timing changed an input.
      EXPECT_EQ(host.read(pass == Pass::kFilter ? c.x : c.w).values,
                (pass == Pass::kFilter ? c.x : c.w).initial.values);
    }
    std::exit(0);
  });
  EXPECT_EQ(occurrences(log, GetParam() == 1 ? "ran as what was timed quickest: 3"
                                             : "algorithm 1 ran as a graph plan: 3"),
            3U)
      << log;
}

TEST_P(GpuSpeed, NeverFallsForTheInaccurateWinogradOfLargerFilters) {
  with({}, [] {
    Host host(7);
    for (const DataType type : {DataType::kFloat, DataType::kHalf}) {
      for (const int images : {1, 8}) {
        const ConvolutionCase c(host, {.x = {images, 48, 14, 14},
                                       .w = {48, 48, 5, 5},
                                       .window = {{2, 2}, {1, 1}, {1, 1}},
                                       .type = type,
                                       .alpha = 1,
                                       .beta = 0});
        for (const Pass pass : kPasses) {
          for (ConvolutionAlgo algo = 0; algo < 8; ++algo) {
            size_t bytes = 0;
            if (c.workspace_size(pass, algo, bytes) != Status::kSuccess) continue;
            EXPECT_TRUE(c.is_right(pass, algo, host.scratch(bytes)));
          }
        }
      }
    }
  });
}

TEST_P(GpuSpeed, FollowsAlignmentAndOutlivesItsFirstHandle) {
  with({}, [] {
    Host host(7);
    ConvolutionCase c(host, plain());
    for (const size_t offset : {0, 4, 8, 16}) {
      for (Tensor* tensor : {&c.x, &c.w, &c.y})
        tensor->data =
            static_cast<char*>(host.scratch(tensor->layout.bytes() + offset).data) + offset;
      for (int round = 0; round < 2; ++round) {
        for (const Pass pass : kPasses)
          EXPECT_TRUE(c.is_right(pass, 1, workspace_for(host, c, pass, 1))) << offset;
        Handle old = host.handle;
        must(host.Create(&host.handle));
        must(host.Destroy(old));
      }
    }
  });
}

TEST_P(GpuSpeed, WorksUnderStreamCaptureWithOrWithoutACallBefore) {
  with({}, [] {
    Host host(7);
    Stream stream = nullptr;
    ASSERT_EQ(drive(host.driver_library, "cuStreamCreate", &stream, 1), 0);
    must(host.SetStream(host.handle, stream));
    const ConvolutionCase c(host, plain({8, 64, 28, 28}, {64, 64, 3, 3}));
    for (int round = 0; round < 2; ++round) {
      for (const Pass pass : kPasses) {
        const Scratch workspace = workspace_for(host, c, pass, 1);
        void* graph = nullptr;
        void* runnable = nullptr;
        c.reset();
        ASSERT_EQ(drive(host.driver_library, "cuStreamBeginCapture_v2", stream, 0), 0);
        EXPECT_OK(c.launch(host.handle, pass, 1, workspace));
        ASSERT_EQ(drive(host.driver_library, "cuStreamEndCapture", stream, &graph), 0);
        ASSERT_EQ(drive(host.driver_library, "cuGraphInstantiateWithFlags", &runnable, graph, 0ULL),
                  0);
        EXPECT_GT(c.error(pass), 0.5);
        ASSERT_EQ(drive(host.driver_library, "cuGraphLaunch", runnable, stream), 0);
        host.driver.cuStreamSynchronize(stream);
        EXPECT_LT(c.error(pass), 5e-5);
        EXPECT_OK(c.launch(host.handle, pass, 1, workspace));
        host.driver.cuStreamSynchronize(stream);
      }
    }
  });
}

TEST_P(GpuSpeed, IsRightOnManyThreadsAndStreamsAtOnce) {
  with({}, [] {
    Host host(7);
    Context context = nullptr;
    host.driver.cuCtxGetCurrent(&context);
    constexpr size_t kThreads = 6;
    std::vector<ConvolutionCase> cases;
    std::vector<Scratch> workspaces;
    workspaces.reserve(kThreads);
    for (size_t i = 0; i < kThreads; ++i)
      workspaces.push_back(
          workspace_for(host, cases.emplace_back(host, plain({4, 64, 28, 28}, {64, 64, 3, 3})),
                        Pass::kForward, 1));
    host.driver.cuStreamSynchronize(nullptr);
    std::vector<std::jthread> threads(cases.size());
    for (size_t i = 0; i < cases.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        Handle handle = nullptr;
        Stream stream = nullptr;
        host.driver.cuCtxSetCurrent(context);
        drive(host.driver_library, "cuStreamCreate", &stream, 1);
        EXPECT_OK(host.Create(&handle));
        EXPECT_OK(host.SetStream(handle, stream));
        for (int run = 0; run < 200; ++run)
          EXPECT_OK(cases[i].launch(handle, Pass::kForward, 1, workspaces[i]));
        host.driver.cuStreamSynchronize(stream);
      });
    }
    threads.clear();
    for (const ConvolutionCase& c : cases) EXPECT_LT(c.error(Pass::kForward), 5e-5);
  });
}

TEST_P(GpuSpeed, StaysWithinItsBoundAndKeepsItsTimings) {
  const auto log_with = [this](const char* scratch) {
    return with({{"CUDNN_SHIM_LOG", "debug"}, {"CUDNN_SHIM_SCRATCH_MB", scratch}}, [] {
      Host host(7);
      // Its forward result takes 1.6 MB, and it is too small for our kernels to be taken untimed.
      EXPECT_TRUE(ConvolutionCase(host, plain({8, 24, 28, 28}, {64, 24, 3, 3}))
                      .is_right(Pass::kForward, 0, {}));
    });
  };
  const size_t races = GetParam();
  EXPECT_EQ(occurrences(log_with("1"), "timed"), 0U);
  EXPECT_EQ(occurrences(log_with("256"), "timed"), races);
  EXPECT_EQ(occurrences(log_with("256"), "timed"), 0U);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache_.path())) {
    if (entry.is_regular_file()) std::filesystem::resize_file(entry, 100);
  }
  EXPECT_EQ(occurrences(log_with("256"), "timed"), races);
}

TEST_P(GpuSpeed, DoesWithoutWhileMemoryIsShort) {
  const std::string log = with({{"CUDNN_SHIM_LOG", "debug"}}, [] {
    Host host(7);
    // Its result is larger than the 32 MiB that the pool keeps from the other convolution.
    const ConvolutionCase c(host, plain({8, 1, 128, 128}, {72, 1, 3, 3}));
    // Loading the kernels takes memory too.
    ConvolutionSpec other = plain();
    other.x_order = Order::kPaddedRows;
    other.type = other.sums = DataType::kDouble;
    EXPECT_TRUE(ConvolutionCase(host, other).is_right(Pass::kForward, 0, {}));
    std::vector<void*> taken;
    for (size_t bytes = size_t{1} << 36U; bytes >= (16U << 20U); bytes /= 2) {
      for (void* memory = nullptr; host.driver.cuMemAlloc_v2(&memory, bytes) == 0;)
        taken.push_back(memory);
    }
    EXPECT_TRUE(c.is_right(Pass::kForward, 0, {}));
    std::cerr << "enough memory\n";
    for (void* memory : taken) host.driver.cuMemFree_v2(memory);
    for (int run = 0; run < 2; ++run) EXPECT_TRUE(c.is_right(Pass::kForward, 0, {}));
  });
  EXPECT_EQ(occurrences(log.substr(log.find("enough memory")), "timed"), GetParam()) << log;
}

size_t free_memory(void* driver) {
  size_t bytes[2] = {};
  EXPECT_EQ(drive(driver, "cuMemGetInfo_v2", &bytes[0], &bytes[1]), 0);
  return bytes[0];
}

void expect_to_outlive_contexts() {
  // As in MATLAB, the handle is not destroyed.
  const auto use = [] {
    Host host(7);
    for (const DataType type : {DataType::kFloat, DataType::kHalf}) {
      ConvolutionSpec spec = plain();
      spec.type = type;
      const ConvolutionCase c(host, spec);
      for (const Pass pass : kPasses)
        EXPECT_TRUE(c.is_right(pass, 1, workspace_for(host, c, pass, 1)));
    }
  };
  start_driver();
  void* library = dlopen(kDriverSoname, RTLD_NOW);
  const size_t at_first = free_memory(library);
  for (int round = 0; round < 2; ++round) {
    use();
    ASSERT_EQ(drive(library, "cuDevicePrimaryCtxReset_v2", 0), 0);
    start_driver();
    EXPECT_GT(free_memory(library) + (16U << 20U), at_first) << "in round " << round;
  }
  use();
  Context second = nullptr;
  ASSERT_EQ(drive(library, "cuCtxCreate_v2", &second, 0, 0), 0);
  use();
  ASSERT_EQ(drive(library, "cuCtxDestroy_v2", second), 0);
  use();
}

TEST_P(GpuSpeed, FreesItsMemoryAtAResetAndWorksAfterItAndInASecondContext) {
  with({}, expect_to_outlive_contexts);
  if (GetParam() == 1) with({{"CUDNN_SHIM_KERNELS", "forced"}}, expect_to_outlive_contexts);
}

}  // namespace
}  // namespace cudnn_shim::test::speed
