// When one of the host's numbers stands for our kernels. The fake driver only notes their launches.
#include "tests/shim/cudart/program.h"
#include "tests/shim/cudnn/scripted_convolution.h"

namespace cudnn_shim::test::offers {
namespace {

constexpr ConvolutionAlgo kOurs = data_algo::kWinograd;
constexpr size_t kAmple = 1 << 30;

// The data gradient of a large layer, for which the backend has its two matrix products.
struct LargeLayer : ScriptedConvolution {
  explicit LargeLayer(int channels = 512, int generation = 7, const Offer& other = {0, 0})
      : ScriptedConvolution(generation, {{1, 1000}, other}) {
    resize(32, channels);
  }

  void resize(int images, int channels) {
    x = host.describe({images, channels, 28, 28});
    w = host.filter({channels, channels, 3, 3});
  }

  ConvolutionAlgo choice(size_t limit) const {
    ConvolutionAlgo algo = -1;
    EXPECT_OK(host.GetConvolutionBackwardDataAlgorithm(host.handle, w, x, conv, x,
                                                       Preference::kWorkspaceLimit, limit, &algo));
    return algo;
  }

  size_t size_for(ConvolutionAlgo algo) const {
    size_t bytes = SIZE_MAX;
    host.GetConvolutionBackwardDataWorkspaceSize(host.handle, w, x, conv, x, algo, &bytes);
    return bytes;
  }

  bool runs_ours(ConvolutionAlgo algo, size_t bytes) {
    const int allocations = fake_device_allocations();
    EXPECT_OK(host.ConvolutionBackwardData(host.handle, host.factor(2), w, this, x, this, conv,
                                           algo, this, bytes, host.factor(0), x, this));
    EXPECT_EQ(fake_device_allocations(), allocations);
    return occurrences(cudart::told_by_fake("fake_cuda_take_events"), "launch product") > 0;
  }
};

std::string on_hopper(Variables variables, const std::function<void()>& body) {
  variables.emplace("FAKE_CUDA_HOPPER", "1");
  return over_fake(9, variables, body);
}

TEST(OwnAlgorithm, IsOfferedOnlyToAProgramThatAsks) {
  on_hopper({}, [] {
    LargeLayer layer;
    EXPECT_FALSE(layer.runs_ours(kOurs, kAmple));
    EXPECT_EQ(layer.choice(kAmple), kOurs);
    EXPECT_TRUE(layer.runs_ours(kOurs, layer.size_for(kOurs)));
    EXPECT_FALSE(layer.runs_ours(1, kAmple));
    layer.resize(32, 256);
    EXPECT_FALSE(layer.runs_ours(kOurs, kAmple));
  });
}

TEST(OwnAlgorithm, IsOfferedToAProgramThatTriesEachNumber) {
  on_hopper({}, [] {
    LargeLayer layer;
    for (const ConvolutionAlgo algo : {0, 1, int{kOurs}})
      EXPECT_EQ(layer.runs_ours(algo, layer.size_for(algo)), algo == kOurs);
  });
}

TEST(OwnAlgorithm, KeepsToTheLeastLimitThatItWasChosenFor) {
  on_hopper({}, [] {
    LargeLayer layer;
    EXPECT_EQ(layer.choice(0), 0);
    EXPECT_EQ(layer.choice(kAmple), kOurs);
    EXPECT_GT(layer.size_for(kOurs), 8U << 20U);
    EXPECT_EQ(layer.choice(8 << 20), kOurs);
    EXPECT_EQ(layer.choice(kAmple), kOurs);
    EXPECT_LE(layer.size_for(kOurs), 8U << 20U);
    EXPECT_TRUE(layer.runs_ours(kOurs, 8 << 20));
    EXPECT_EQ(layer.choice(2000), 1);
  });
}

TEST(OwnAlgorithm, AsksForLittleInAListThatTheProgramMayHoldToALimit) {
  on_hopper({}, [] {
    LargeLayer layer;
    EXPECT_EQ(layer.choice(kAmple), kOurs);
    EXPECT_GT(layer.size_for(kOurs), 50U << 20U);
    AlgoPerf first{};
    int count = 0;
    EXPECT_OK(layer.host.GetConvolutionBackwardDataAlgorithm_v7(
        layer.host.handle, layer.w, layer.x, layer.conv, layer.x, 1, &count, &first));
    EXPECT_EQ(first.algo, kOurs);
    EXPECT_LT(first.memory, 10U << 20U);
    EXPECT_EQ(layer.size_for(kOurs), first.memory);
    EXPECT_TRUE(layer.runs_ours(kOurs, first.memory));
  });
}

TEST(OwnAlgorithm, HasANumberThatWorksWhereverTheProgramTakesIt) {
  on_hopper({}, [] {
    LargeLayer layer;
    const ConvolutionAlgo algo = layer.choice(kAmple);
    const size_t bytes = layer.size_for(algo);
    layer.resize(20, 512);
    EXPECT_TRUE(layer.runs_ours(algo, bytes));
    EXPECT_FALSE(layer.runs_ours(algo, 1024));
    // No library ever took that number for this window.
    layer.w = layer.host.filter({512, 512, 1, 1});
    layer.conv = layer.host.convolution({{0, 0}, {1, 1}, {1, 1}});
    EXPECT_FALSE(layer.runs_ours(algo, bytes));
    EXPECT_EQ(layer.algo_run, 1);
  });
}

TEST(OwnAlgorithm, HasItsUsualKernelsCompiledTogetherOnlyByADriverThatUsesThreads) {
  for (const auto& [driver, loads] : {std::pair("12080", 2U), {"13000", 1U}}) {
    on_hopper({{"FAKE_CUDA_VERSION", driver}}, [expected = loads] {
      EXPECT_EQ(LargeLayer().choice(kAmple), kOurs);
      EXPECT_EQ(occurrences(cudart::told_by_fake("fake_cuda_take_events"), "load "), expected);
    });
  }
}

TEST(OwnAlgorithm, TakesANumberThatAnOldHeaderHas) {
  on_hopper({}, [] { EXPECT_EQ(LargeLayer(512, 4).choice(kAmple), data_algo::kFft); });
}

TEST(OwnAlgorithm, IsNotOfferedWhereItIsNotKnownToBeAsGood) {
  const Variables unsuited = {
      {"CUDNN_SHIM_KERNELS", "off"}, {"CUDNN_SHIM_MATH", "tf32"}, {"FAKE_CUDA_GPUS", "8.9"}};
  for (const auto& variable : unsuited)
    EXPECT_EQ(on_hopper({variable}, [] { EXPECT_EQ(LargeLayer().choice(kAmple), 1); }), "");
  on_hopper({}, [] {
    LargeLayer layer;
    layer.resize(4096, 4);
    EXPECT_EQ(layer.choice(kAmple), 1);
    layer.resize(16, 64);
    EXPECT_EQ(layer.choice(kAmple), 1);
  });
}

TEST(OwnAlgorithm, LeavesStridedLayersToTheBackendWhereItIsMoreAccurate) {
  on_hopper({}, [] {
    LargeLayer layer;
    Host& host = layer.host;
    for (const auto& [window, stride, channels, expected] : {std::array<int, 4>{3, 2, 16, kOurs},
                                                             {4, 2, 64, kOurs},
                                                             {1, 2, 1024, 1},
                                                             {2, 2, 1024, 1},
                                                             {3, 2, 3, 1},
                                                             {8, 4, 64, 1}}) {
      const int pad = (window - stride + 1) / 2;
      ConvolutionAlgo algo = -1;
      EXPECT_OK(host.GetConvolutionBackwardDataAlgorithm(
          host.handle, host.filter({2048, channels, window, window}),
          host.describe({64, 2048, 56 / stride, 56 / stride}),
          host.convolution({{pad, pad}, {stride, stride}, {1, 1}}),
          host.describe({64, channels, 56, 56}), Preference::kWorkspaceLimit, kAmple, &algo));
      EXPECT_EQ(algo, expected) << window << " " << channels;
    }
  });
}

TEST(OwnAlgorithm, TakesAForwardPassWithAWideStrideOnlyOverFewChannels) {
  on_hopper({}, [] {
    LargeLayer layer;
    Host& host = layer.host;
    for (const auto& [stride, channels, is_ours] :
         {std::tuple{2, 64, true}, {4, 3, true}, {4, 64, false}}) {
      ConvolutionAlgo algo = -1;
      EXPECT_OK(host.GetConvolutionForwardAlgorithm(
          host.handle, host.describe({64, channels, 224, 224}),
          host.filter({256, channels, 2 * stride, 2 * stride}),
          host.convolution({{stride / 2, stride / 2}, {stride, stride}, {1, 1}}),
          host.describe({64, 256, 224 / stride, 224 / stride}), Preference::kWorkspaceLimit, kAmple,
          &algo));
      EXPECT_EQ(algo == forward_algo::kGemm, is_ours) << stride << " " << channels;
    }
  });
}

TEST(OwnAlgorithm, LeavesADilatedLayerToTheBackend) {
  on_hopper({}, [] {
    LargeLayer layer;
    layer.conv = layer.host.convolution({{2, 2}, {1, 1}, {2, 2}});
    EXPECT_EQ(layer.choice(kAmple), 1);
  });
}

TEST(OwnAlgorithm, GivesWayOnlyToAnFftThatIsSurelyQuicker) {
  const auto choice_beside = [](ConvolutionAlgo rival, size_t bytes, ConvolutionAlgo expected) {
    on_hopper({}, [&] { EXPECT_EQ(LargeLayer(512, 7, {rival, bytes}).choice(kAmple), expected); });
  };
  choice_beside(data_algo::kFft, 100 << 20, data_algo::kFft);
  choice_beside(data_algo::kFft, 900 << 20, kOurs);
  choice_beside(data_algo::kFftTiling, 20 << 20, kOurs);
}

TEST(OwnAlgorithm, IsLeftOutWithoutAWordIfTheDriverDoesNotCompileIt) {
  EXPECT_EQ(over_fake(9, {}, [] { EXPECT_EQ(LargeLayer().choice(kAmple), 1); }), "");
}

}  // namespace
}  // namespace cudnn_shim::test::offers
