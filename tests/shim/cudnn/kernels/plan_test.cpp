// What can be known of our kernels without a GPU.
#include "shim/kernels/plan.h"

#include <random>

#include "support/text.h"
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
          {images, channels, 1, side, side},
          {filters, channels, 1, window, window},
          {images, filters, 1, output, output},
          {0, pad, pad},
          {1, stride, stride}};
}

TEST(KernelPlans, StayWithinWhatEveryGpuOffers) {
  std::mt19937 random(testing::GTEST_FLAG(random_seed));
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  for (int i = 0; i < 3000; ++i) {
    const bool is_hopper = i % 2 == 0;
    Shape shape = layer(static_cast<Pass>(i % 3), up_to(64), up_to(600), up_to(200), up_to(600),
                        up_to(7), up_to(3));
    if (i % 4 == 0) shape.arithmetic = kernels::Arithmetic::kDoubles;
    const auto plan = Plan::of(shape, {is_hopper, up_to(132)});
    ASSERT_TRUE(plan) << i;
    for (const kernels::Launch& launch : plan.value_or(Plan()).launches) {
      EXPECT_GT(launch.blocks, 0);
      EXPECT_LE(launch.threads, 512);
      EXPECT_LE(launch.shared_bytes, (is_hopper ? 227 : 99) << 10);
    }
  }
}

TEST(KernelPlans, AreRefusedWhereAnIndexWouldOverflowOrTheGridCannotServe) {
  const kernels::Target target{true, 132};
  EXPECT_FALSE(Plan::of(layer(Pass::kForward, 1 << 12, 1, 1 << 10, 1, 3, 1), target));
  EXPECT_FALSE(Plan::of(layer(Pass::kFilter, 1, 1 << 15, 3, 1 << 15, 3, 1), target));
  EXPECT_FALSE(Plan::of(layer(Pass::kData, 0, 8, 8, 8, 3, 1), target));
  Shape strided = layer(Pass::kData, 1, 8, 8, 8, 3, 2);
  EXPECT_TRUE(Plan::of(strided, target));
  strided.dilations = {1, 2, 2};
  EXPECT_FALSE(Plan::of(strided, target));
}

TEST(KernelPlans, KeepToALimitInParts) {
  for (const Pass pass : {Pass::kForward, Pass::kData, Pass::kFilter}) {
    for (const auto arithmetic : {kernels::Arithmetic::kHalves, kernels::Arithmetic::kDoubles}) {
      Shape shape = layer(pass, 32, 512, 28, 512, 3, 1);
      shape.arithmetic = arithmetic;
      const Plan plan = Plan::of(shape, {true, 132}, {8 << 20}).value_or(Plan());
      EXPECT_GT(plan.parts, 1);
      EXPECT_LE(plan.workspace_bytes, 8U << 20U);
      EXPECT_FALSE(Plan::of(shape, {true, 132}, {100'000}));
    }
  }
}

class KernelCode : public RealLibraryTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, KernelCode, testing::Values("sm_86", "sm_90a", "sm_120"),
                         [](const auto& each) { return each.param; });

// The assembler only warns where it gives up on overlapping the products.
TEST_P(KernelCode, AssemblesWithoutAWord) {
  using enum kernels::Variant::Kind;
  const bool is_hopper = GetParam() == std::string("sm_90a");
  const ScratchFolder scratch;
  std::vector<kernels::Variant> variants;
  for (const auto kind : {kWeights, kGather, kFilterHelpers, kFilterGradient, kBands, kComparison})
    variants.push_back({kind, is_hopper ? 128 : 64, is_hopper});
  if (is_hopper)
    variants.insert(variants.end(), {{kGather, 128, true, 1, true},
                                     {kFilterGradient, 64, true, 3},
                                     {kFilterGradient, 64, true, 3, true},
                                     kernels::variant_in_double(kGather),
                                     kernels::variant_in_double(kFilterGradient)});
  write_file(scratch.path() / "code.ptx", kernels::ptx_of(variants));
  const Outcome outcome =
      run_program({build_folder() / "real-cudnn/assembler/nvidia/cuda_nvcc/bin/ptxas", "-arch",
                   GetParam(), "-o", scratch.path() / "code.cubin", scratch.path() / "code.ptx"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
}

}  // namespace
}  // namespace cudnn_shim::test::kernel_plans
