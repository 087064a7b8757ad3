// What can be known of our kernels without a GPU.
#include "shim/kernels/plan.h"

#include <random>

#include "shim/kernels/compiler.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test::kernel_plans {
namespace {

using kernels::Pass;
using kernels::Plan;
using kernels::Shape;

Shape layer(Pass pass, int images, int channels, int side, int filters, int window, int stride) {
  const int pad = window / 2;
  const int output = (side + 2 * pad - window) / stride + 1;
  return {pass,
          {images, channels, side, side},
          {filters, channels, window, window},
          {images, filters, output, output},
          {pad, pad},
          {stride, stride}};
}

TEST(KernelPlans, StayWithinWhatEveryGpuOffers) {
  std::mt19937 random(testing::GTEST_FLAG(random_seed));
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  for (int i = 0; i < 3000; ++i) {
    const bool is_hopper = i % 2 == 0;
    const auto plan = Plan::of(layer(static_cast<Pass>(i % 3), up_to(64), up_to(600), up_to(200),
                                     up_to(600), up_to(7), up_to(3)),
                               {is_hopper, up_to(132)});
    ASSERT_TRUE(plan) << i;
    for (const kernels::Launch& launch : plan.value_or(Plan()).launches) {
      EXPECT_GT(launch.blocks, 0U);
      EXPECT_LE(launch.threads, 512U);
      EXPECT_LE(launch.shared_bytes, (is_hopper ? 227U : 99U) << 10U);
    }
  }
}

TEST(KernelPlans, AreRefusedWhereAnIndexWouldOverflowOrTheGridCannotServe) {
  const kernels::Target target{true, 132};
  EXPECT_FALSE(Plan::of(layer(Pass::kForward, 1 << 12, 1, 1 << 10, 1, 3, 1), target));
  EXPECT_FALSE(Plan::of(layer(Pass::kFilter, 1, 1 << 15, 3, 1 << 15, 3, 1), target));
  EXPECT_FALSE(Plan::of(layer(Pass::kData, 0, 8, 8, 8, 3, 1), target));
  Shape strided = layer(Pass::kForward, 1, 8, 8, 8, 3, 2);
  EXPECT_TRUE(Plan::of(strided, target));
  strided.dilations = {2, 2};
  EXPECT_FALSE(Plan::of(strided, target));
}

// A folder of real libraries, its NVRTC, and the GPU.
using Build = std::tuple<const char*, const char*, Version>;

class KernelSources : public RealLibraryTest, public testing::WithParamInterface<Build> {};
INSTANTIATE_TEST_SUITE_P(For, KernelSources,
                         testing::Values(Build("cuda11", "libnvrtc.so.11.2", {8, 6}),
                                         Build("9.10.2", "libnvrtc.so.12", {9, 0}),
                                         Build("9.19.0", "libnvrtc.so.13", {12, 0})),
                         [](const auto& each) { return std::to_string(each.index); });

TEST_P(KernelSources, Compile) {
  const auto [toolkit, soname, capability] = GetParam();
  const bool is_hopper = capability == Version{9, 0};
  // NVRTC opens this one by its name alone.
  for (const auto& entry : std::filesystem::directory_iterator(real_cudnn_folder(toolkit))) {
    if (entry.path().filename().string().starts_with("libnvrtc-builtins.so"))
      dlopen(entry.path().c_str(), RTLD_NOW);
  }
  void* nvrtc = dlopen((real_cudnn_folder(toolkit) / soname).c_str(), RTLD_NOW);
  ASSERT_NE(nvrtc, nullptr) << dlerror();
  const auto compile = [&, architecture = kernels::architecture_of(capability, is_hopper)](
                           const std::string& source) {
    return kernels::compile(nvrtc, source, architecture);
  };
  for (const Pass pass : {Pass::kForward, Pass::kFilter}) {
    const Plan plan = Plan::of(layer(pass, 8, 16, 14, 32, 3, 1), {is_hopper, 100}).value_or(Plan());
    const std::string code = compile(source_of(plan.variant));
    EXPECT_THAT(code, testing::StartsWith("\177ELF"));
    for (const kernels::Launch& launch : plan.launches)
      EXPECT_THAT(code, HasSubstr(std::string(".text.") + launch.kernel));
  }
  EXPECT_THAT([&] { compile("nonsense"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("error")));
}

}  // namespace
}  // namespace cudnn_shim::test::kernel_plans
