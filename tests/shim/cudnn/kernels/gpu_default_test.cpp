// The shim's own kernels as one of the algorithms, with no setting.
#include <algorithm>
#include <set>

#include "capability/gpu/machine.h"
#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/shim/cudnn/gpu/convolution_case.h"

namespace cudnn_shim::test::offered_kernels {
namespace {

constexpr const char* kRan = "ran as the shim's own kernels";
constexpr std::array<ConvolutionAlgo, 3> kOwnNumbers{forward_algo::kGemm, data_algo::kWinograd,
                                                     filter_algo::kAlgo3};
// With a stride, the backend is slow enough for all three passes of a small layer to be offered.
const ConvolutionSpec kLayer{{64, 64, 35, 35}, {128, 64, 3, 3}, {{1, 1}, {2, 2}, {1, 1}}};

class GpuOfferedKernels : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() &&
        on_gpu({}, [] { std::cerr << probe_machine().gpus.front().capability.major; }) != "9")
      GTEST_SKIP() << "needs a GPU: a Hopper";
  }

  static size_t passes_by_own_kernels(
      int generation, Variables variables,
      const std::function<void(Host&, const ConvolutionCase&, Pass)>& body) {
    variables["CUDNN_SHIM_LOG"] = "info";
    const std::string log = on_gpu(variables, [&] {
      {
        Host host(generation);
        const ConvolutionCase c(host, kLayer);
        for (const Pass pass : kPasses) body(host, c, pass);
      }
      std::exit(0);
    });
    return occurrences(log, kRan);
  }

  static auto asking_within(size_t limit) {
    return
        [limit](Host&, const ConvolutionCase& c, Pass pass) { c.expect_right_choice(pass, limit); };
  }
};

TEST_F(GpuOfferedKernels, ServeAProgramThatAsksAndKeepToItsLimit) {
  EXPECT_EQ(passes_by_own_kernels(4, {}, asking_within(SIZE_MAX)), 3U);
  EXPECT_EQ(passes_by_own_kernels(7, {}, asking_within(8 << 20)), 3U);
  EXPECT_EQ(passes_by_own_kernels(7, {}, asking_within(1000)), 0U);
}

TEST_F(GpuOfferedKernels, AreLeftOutWhereTheyAreOffOrCannotBeCompiled) {
  EXPECT_EQ(passes_by_own_kernels(7, {{"CUDNN_SHIM_KERNELS", "off"}}, asking_within(SIZE_MAX)), 0U);
  EXPECT_EQ(passes_by_own_kernels(7, {{"CUDA_DISABLE_PTX_JIT", "1"}, {"CUDA_CACHE_DISABLE", "1"}},
                                  asking_within(SIZE_MAX)),
            0U);
}

TEST_F(GpuOfferedKernels, TakePartInAFindAndGiveTheSameBitsInAnyWorkspace) {
  EXPECT_EQ(passes_by_own_kernels(
                8, {},
                [](Host& host, const ConvolutionCase& c, Pass pass) {
                  const Scratch large = host.scratch(256 << 20);
                  std::array<AlgoPerf, 16> results{};
                  int count = 0;
                  ASSERT_OK(c.find(pass, large, results.size(), count, results.data()));
                  const auto* own = std::ranges::find(
                      results, kOwnNumbers.at(static_cast<size_t>(pass)), &AlgoPerf::algo);
                  ASSERT_LT(own - results.data(), count);
                  EXPECT_GT(own->time, 0);
                  EXPECT_EQ(own->determinism, Determinism::kDeterministic);
                  const auto [data, bytes] = large;
                  std::set<std::vector<double>> outcomes;
                  for (const Scratch workspace :
                       {large, Scratch{static_cast<char*>(data) + 4, own->memory}}) {
                    EXPECT_TRUE(c.is_right(pass, own->algo, workspace));
                    outcomes.insert(host.read(c.result_of(pass)).values);
                  }
                  EXPECT_EQ(outcomes.size(), 1U);
                }),
            3U);
}

}  // namespace
}  // namespace cudnn_shim::test::offered_kernels
