// When one of the host's numbers stands for our kernels. The fake driver only notes their launches.
#include <algorithm>

#include "tests/shim/cudart/program.h"
#include "tests/shim/cudnn/scripted_convolution.h"

namespace cudnn_shim::test::offers {
namespace {

constexpr ConvolutionAlgo kOurs = data_algo::kWinograd;
constexpr size_t kAmple = 1 << 30;
constexpr size_t kOfTransform = 4 << 20;

enum class Served { kByBackend, kInHalves, kInDouble };
using enum Served;

// The data gradient of a large layer, for which the backend has its two matrix products and a
// transform.
struct LargeLayer : ScriptedConvolution {
  explicit LargeLayer(int channels = 512, int generation = 7,
                      const Offer& transform = {data_algo::kFftTiling, kOfTransform})
      : ScriptedConvolution(generation, {{1, 1000}, {0, 0}, transform}) {
    resize(32, channels);
  }

  void resize(int images, int channels) {
    x = y = host.describe({images, channels, 28, 28});
    w = host.filter({channels, channels, 3, 3});
  }

  ConvolutionAlgo choice(size_t limit) const {
    ConvolutionAlgo algo = -1;
    EXPECT_OK(host.GetConvolutionBackwardDataAlgorithm(host.handle, w, y, conv, x,
                                                       Preference::kWorkspaceLimit, limit, &algo));
    return algo;
  }

  size_t size_for(ConvolutionAlgo algo) const {
    size_t bytes = SIZE_MAX;
    host.GetConvolutionBackwardDataWorkspaceSize(host.handle, w, y, conv, x, algo, &bytes);
    return bytes;
  }

  Served served(ConvolutionAlgo algo, size_t bytes) {
    const int allocations = fake_device_allocations();
    EXPECT_OK(host.ConvolutionBackwardData(host.handle, host.factor(2), w, this, y, this, conv,
                                           algo, this, bytes, host.factor(0), x, this));
    EXPECT_EQ(fake_device_allocations(), allocations);
    const std::string events = cudart::told_by_fake("fake_cuda_take_events");
    if (occurrences(events, "launch product") == 0) return kByBackend;
    return occurrences(events, "launch widen") > 0 ? kInDouble : kInHalves;
  }

  bool runs_ours(ConvolutionAlgo algo, size_t bytes) { return served(algo, bytes) != kByBackend; }

  Served served_within(size_t limit) { return served(choice(limit), limit); }

  // Of another layer, on images of 56 x 56.
  Served served_with(int channels, int filters, int window, int stride) {
    const int pad = (window - stride + 1) / 2;
    conv = host.convolution({{pad, pad}, {stride, stride}, {1, 1}});
    w = host.filter({filters, channels, window, window});
    x = host.describe({64, channels, 56, 56});
    y = host.describe({64, filters, 56 / stride, 56 / stride});
    return served_within(kAmple);
  }

  TensorDescriptor y = nullptr;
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

TEST(OwnAlgorithm, UsesHalvesOnlyWhereTheProgramCouldHaveHadATransform) {
  on_hopper({}, [] {
    LargeLayer layer(256, 7, {data_algo::kFftTiling, 64 << 20});
    EXPECT_EQ(layer.served_within(kAmple), kInHalves);
    EXPECT_EQ(layer.served_within(32 << 20), kInDouble);
  });
  for (const auto& [generation, expected] : {std::pair(4, kInDouble), {7, kInHalves}}) {
    on_hopper({}, [host = generation, served = expected] {
      LargeLayer layer(256, host, {data_algo::kWinogradNonfused, kOfTransform});
      EXPECT_EQ(layer.served_within(32 << 20), served);
    });
  }
}

TEST(OwnAlgorithm, SumsInDoubleWhereEvenATransformMayBeMoreAccurateThanHalves) {
  on_hopper({}, [] {
    LargeLayer layer;
    EXPECT_EQ(layer.served_with(256, 256, 5, 1), kInHalves);
    EXPECT_EQ(layer.served_with(256, 256, 7, 1), kInDouble);
    EXPECT_EQ(layer.served_with(256, 1024, 1, 1), kInDouble);
    EXPECT_EQ(layer.served_with(256, 1024, 4, 2), kInDouble);
    EXPECT_EQ(layer.served_with(256, 1024, 3, 2), kInDouble);
    layer.y = layer.x;
    layer.conv = layer.host.convolution({{0, 1}, {1, 1}, {1, 1}});
    layer.w = layer.host.filter({256, 256, 1, 3});
    EXPECT_EQ(layer.served_within(kAmple), kInDouble);
    EXPECT_NE(layer.served_with(8, 1024, 3, 1), kInHalves);
    EXPECT_NE(layer.served_with(1024, 4, 3, 1), kInHalves);
  });
}

TEST(OwnAlgorithm, GivesWayInDoubleToAnFftThatTheBackendRanksFirst) {
  on_hopper({}, [] {
    LargeLayer layer;
    std::ranges::reverse(layer.offers);
    EXPECT_EQ(layer.served_with(256, 256, 5, 1), kInHalves);
    EXPECT_EQ(layer.served_with(256, 256, 7, 1), kByBackend);
    EXPECT_EQ(layer.algo_run, data_algo::kFftTiling);
  });
}

TEST(OwnAlgorithm, GivesWayToATransformWhereAnEarlierLimitHoldsItToDoubles) {
  on_hopper({}, [] {
    LargeLayer layer(256, 7, {data_algo::kWinogradNonfused, 64 << 20});
    std::ranges::reverse(layer.offers);
    EXPECT_EQ(layer.served_within(32 << 20), kInDouble);
    EXPECT_EQ(layer.choice(kAmple), data_algo::kWinogradNonfused);
  });
}

TEST(OwnAlgorithm, IsNotOfferedInAnArithmeticThatTheModelLacks) {
  for (const auto& [name, with_transform, without] :
       {std::tuple{"NVIDIA H200", kInHalves, kInDouble},
        {"NVIDIA H800 PCIe", kInHalves, kByBackend},
        {"NVIDIA H20-3e", kByBackend, kByBackend}}) {
    on_hopper({{"FAKE_CUDA_NAME", name}}, [expected = std::pair(with_transform, without)] {
      LargeLayer layer(256, 7, {data_algo::kFftTiling, 64 << 20});
      EXPECT_EQ(layer.served_within(kAmple), expected.first);
      EXPECT_EQ(layer.served_within(32 << 20), expected.second);
    });
  }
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
