// Our kernels in the emulator of PTX, which also finds any access outside a buffer. GpuKernels
// holds the same code to a real GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>

#include "reference/windows.h"
#include "shim/kernels/plan.h"
#include "tests/lift/emulator/emulator.h"

namespace cudnn_shim::test::emulated_kernels {
namespace {

using kernels::Arithmetic;
using kernels::Pass;
using kernels::Plan;
using kernels::Shape;
using reference::Array;

reference::Dims wide(std::span<const int> numbers) { return {numbers.begin(), numbers.end()}; }

Shape completed(Shape shape) {
  shape.w[1] = shape.x[1] / shape.groups;
  const reference::Dims y = reference::output_dims(
      wide(shape.x), wide(shape.w), {wide(shape.pads), wide(shape.strides), wide(shape.dilations)});
  std::ranges::copy(y, shape.y.begin());
  return shape;
}

class Case {
 public:
  // `alter` may change x, w and y, which are 0, 1 and 2.
  Case(const Shape& shape, bool is_channels_last,
       const std::function<void(int, Array&)>& alter = {})
      : shape_(shape) {
    std::mt19937 random(1);
    for (const kernels::Dims& dims : {shape.x, shape.w, shape.y}) {
      Array& array = arrays_.emplace_back(wide(dims));
      for (double& value : array.values) value = std::normal_distribution<float>()(random);
      if (alter) alter(static_cast<int>(arrays_.size()) - 1, array);
      for (double& value : array.values) value = static_cast<float>(value);
      layouts_.push_back({reference::DataType::kFloat, array.dims,
                          is_channels_last ? reference::channels_last_strides(array.dims)
                                           : reference::packed_strides(array.dims)});
    }
  }

  // Each result is held to the sum of its own terms' sizes.
  void expect_right(const Plan& plan, float beta, double most_error = 8e-7) const {
    std::vector<Array> sizes = arrays_;
    for (Array& array : sizes) {
      for (double& value : array.values) value = std::abs(value);
    }
    const Array expected = reference::blend(1, result_of(arrays_), beta, arrays_[result_index()]);
    const Array terms = reference::blend(1, result_of(sizes), beta, sizes[result_index()]);
    const Array found = run(plan, beta);
    for (size_t i = 0; i < found.size(); ++i) {
      const double right = static_cast<float>(expected[i]);
      ASSERT_TRUE(std::isfinite(right) ? std::abs(found[i] - right) <= most_error * terms[i]
                  : std::isnan(right)  ? std::isnan(found[i])
                                       : found[i] == right)
          << found[i] << " for " << right << " at " << i;
    }
  }

 private:
  size_t result_index() const { return std::array{2, 0, 1}.at(static_cast<size_t>(shape_.pass)); }

  Array result_of(const std::vector<Array>& from) const {
    const reference::Window window{wide(shape_.pads), wide(shape_.strides), wide(shape_.dilations),
                                   shape_.groups};
    if (shape_.pass == Pass::kForward) return convolve(from[0], from[1], window);
    if (shape_.pass == Pass::kData) return data_gradient(from[0].dims, from[1], from[2], window);
    return filter_gradient(from[0], from[1].dims, from[2], window);
  }

  Array run(const Plan& plan, float beta) const {
    emulator::GlobalMemory memory;
    std::array<kernels::View, 3> views{};
    for (size_t i = 0; i < views.size(); ++i) {
      std::string bytes(layouts_[i].bytes(), '\0');
      layouts_[i].store(arrays_[i], bytes.data());
      views[i].data = reinterpret_cast<float*>(memory.allocate(bytes));
      std::ranges::copy(layouts_[i].strides, views[i].strides.begin());
    }
    const std::uint64_t workspace = memory.allocate(std::string(plan.workspace_bytes, '\xFF'));
    for (int round = 0; round < plan.rounds(); ++round) {
      const kernels::Arguments arguments = plan.arguments_for(
          {views[0], views[1], views[2], 1, beta}, round, reinterpret_cast<void*>(workspace));
      std::memset(memory.find(workspace, plan.cleared_bytes), 0, plan.cleared_bytes);
      for (const kernels::Launch& launch : plan.launches) {
        emulator::Module(kernels::ptx_of({launch.variant}), memory)
            .run({.kernel = launch.variant.name_of(launch.kernel),
                  .blocks = static_cast<unsigned>(launch.blocks),
                  .threads = static_cast<unsigned>(launch.threads),
                  .dynamic_shared_bytes = static_cast<unsigned>(launch.shared_bytes),
                  .parameters = {{reinterpret_cast<const char*>(&arguments), sizeof(arguments)}},
                  .is_strict = true,
                  .multiplies = true});
      }
    }
    const auto result = reinterpret_cast<std::uint64_t>(views[result_index()].data);
    return layouts_[result_index()].load(memory.at(result).data());
  }

  Shape shape_;
  std::vector<Array> arrays_;
  std::vector<reference::Layout> layouts_;
};

class EmulatedKernels : public testing::TestWithParam<Pass> {};
INSTANTIATE_TEST_SUITE_P(In, EmulatedKernels,
                         testing::Values(Pass::kForward, Pass::kData, Pass::kFilter),
                         [](const auto& each) { return std::to_string(each.index); });

// Any plan must be right, and not just the quickest.
void expect_right_for_random_shape(Pass pass, Arithmetic arithmetic) {
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  const auto among = [&](std::initializer_list<int> choices) {
    return *(choices.begin() + random() % choices.size());
  };
  Shape shape{.pass = pass,
              .x = {},
              .w = {},
              .y = {},
              .groups = among({1, 1, 1, 2}),
              .arithmetic = arithmetic};
  shape.x = {among({1, 2}), among({3, 16, 32, 70}) * shape.groups, among({1, 1, 1, 3}),
             among({1, 4, 7}), among({2, 5, 9, 9, 70})};
  shape.w[0] = among({2, 16, 32, 80}) * shape.groups;
  for (int i = 0; i < kernels::kAxes; ++i) {
    const int size = shape.x[2 + i];
    shape.strides[i] = size > 1 ? among({1, 1, 2, 3}) : 1;
    shape.dilations[i] = shape.strides[i] == 1 || pass != Pass::kData ? among({1, 1, 2}) : 1;
    shape.pads[i] = size > 1 ? among({0, 1, 1, 3}) : 0;
    shape.w[2 + i] =
        std::min(among({1, 2, 3, 3, 4}), (size + 2 * shape.pads[i] - 1) / shape.dilations[i] + 1);
  }
  shape = completed(shape);
  const bool is_hopper = among({0, 1, 1}) == 1 || arithmetic == Arithmetic::kDoubles;
  const std::vector<Plan> plans = Plan::all_for(shape, {is_hopper, 2});
  ASSERT_FALSE(plans.empty());
  Case(shape, among({0, 0, 1}) == 1)
      .expect_right(plans[random() % plans.size()], among({0, 0, 1}) == 0 ? 0 : 0.5F);
}

TEST_P(EmulatedKernels, AreRightForARandomShapeAndPlan) {
  expect_right_for_random_shape(GetParam(), Arithmetic::kHalves);
}

TEST_P(EmulatedKernels, AreRightInDoubleForARandomShapeAndPlan) {
  expect_right_for_random_shape(GetParam(), Arithmetic::kDoubles);
}

// Its stride lets the tiles of a data gradient skip some places of the window.
TEST_P(EmulatedKernels, GiveTheNearestFloatInDoubleOverWideRanges) {
  const Shape shape = completed({.pass = GetParam(),
                                 .x = {3, 32, 1, 7, 5},
                                 .w = {16, 0, 1, 3, 3},
                                 .y = {},
                                 .pads = {0, 1, 1},
                                 .strides = {1, 2, 2},
                                 .arithmetic = Arithmetic::kDoubles});
  const Case layer(shape, false, [](int operand, Array& array) {
    for (double& value : array.values) value *= std::exp2(8 * value);
    if (operand == 2) array[0] = INFINITY;
  });
  const std::vector<Plan> plans = Plan::all_for(shape, {true, 2});
  EXPECT_FALSE(plans.empty());
  for (const Plan& plan : plans) layer.expect_right(plan, 0, 0);
}

Shape small_layer(Pass pass) {
  return completed(
      {.pass = pass, .x = {1, 16, 1, 3, 4}, .w = {16, 0, 1, 1, 3}, .y = {}, .pads = {0, 0, 1}});
}

TEST_P(EmulatedKernels, KeepSmallIntegersExactInParts) {
  Shape shape = small_layer(GetParam());
  shape.x[1] = shape.w[0] = 64;
  shape = completed(shape);
  const kernels::Target target{true, 2};
  const Plan plan = Plan::of(shape, target, {32 << 10}).value_or(Plan());
  ASSERT_GT(plan.parts, 1);
  Case(shape, false, [](int operand, Array& array) {
    for (double& value : array.values) value = std::round(value * (operand == 1 ? 5 : 300));
  }).expect_right(plan, 0, 0);
}

TEST_P(EmulatedKernels, AreRightInEveryPlanOfALayer) {
  const Shape shape = completed({.pass = GetParam(),
                                 .x = {2, 32, 1, 6, 7},
                                 .w = {16, 0, 1, 3, 3},
                                 .y = {},
                                 .pads = {0, 1, 1}});
  const std::vector<Plan> plans = Plan::all_for(shape, {true, 1});
  EXPECT_GE(plans.size(), 3U);
  for (const Case layer(shape, false); const Plan& plan : plans) layer.expect_right(plan, 0);
}

TEST(EmulatedGather, IsRightWhereTwoBlocksShareATileOfTheLastWave) {
  for (const Arithmetic arithmetic : {Arithmetic::kHalves, Arithmetic::kDoubles}) {
    const Shape shape = completed({.pass = Pass::kForward,
                                   .x = {1, 16, 1, 5, 70},
                                   .w = {16, 0, 1, 1, 1},
                                   .y = {},
                                   .arithmetic = arithmetic});
    const Plan plan = Plan::of(shape, {true, 2}).value_or(Plan());
    ASSERT_EQ(plan.arguments.gather.whole_tiles, plan.arguments.gather.tiles - 1);
    Case(shape, false).expect_right(plan, 0.5);
  }
}

TEST(EmulatedGather, IsRightWithTapsAlongAStride) {
  const Shape shape = completed({.pass = Pass::kForward,
                                 .x = {2, 3, 1, 11, 14},
                                 .w = {16, 0, 1, 5, 7},
                                 .y = {},
                                 .pads = {0, 2, 1},
                                 .strides = {1, 2, 3}});
  const std::vector<Plan> plans = Plan::all_for(shape, {true, 1});
  ASSERT_EQ(plans.back().arguments.taps.value, 3 * 3);
  for (const Case layer(shape, false); const Plan& plan : plans) layer.expect_right(plan, 0);
}

TEST(EmulatedFilterGradient, IsRightWithLongerSlicesInItsLastRows) {
  const Shape shape = completed(
      {.pass = Pass::kFilter, .x = {1, 130, 1, 1, 64 * 48}, .w = {2, 0, 1, 1, 1}, .y = {}});
  const Plan plan = Plan::all_for(shape, {true, 3}).at(0);
  ASSERT_GT(plan.arguments.filter.chunks_in_last_rows, plan.arguments.filter.chunks_in_slice);
  Case(shape, false).expect_right(plan, 0);
}

TEST_P(EmulatedKernels, AreRightWithTheirValuesSplitAhead) {
  const bool is_filter = GetParam() == Pass::kFilter;
  Shape shape{.pass = GetParam(), .x = {1, 72, 1, 1, 131}, .w = {72, 0, 1, 1, 1}, .y = {}};
  (GetParam() == Pass::kData ? shape.x[1] : shape.w[0]) = 130;
  if (is_filter)
    shape = {.pass = GetParam(), .x = {1, 8, 1, 1, 70}, .w = {130, 0, 1, 1, 3}, .y = {}};
  shape = completed(shape);
  std::vector<Plan> plans = Plan::all_for(shape, {true, 1});
  std::erase_if(plans, [](const Plan& plan) { return !plan.variant.is_split_ahead; });
  EXPECT_EQ(plans.size(), is_filter ? 2 : 1);
  for (const Case layer(shape, false); const Plan& plan : plans) layer.expect_right(plan, 0);
}

// The large value meets only zeros, so the small ones beside it are all that counts.
TEST_P(EmulatedKernels, WorkOutWhatHalvesCannotHold) {
  const Shape shape = small_layer(GetParam());
  const int hard = GetParam() == Pass::kData ? 2 : 0;
  Case(shape, false, [&](int operand, Array& array) {
    if (operand != hard) std::fill_n(array.values.begin(), 3, 0);
    if (operand != hard) return;
    array[0] = 1e25;
    array[3 * 12 + 11] = INFINITY;
  }).expect_right(Plan::of(shape, {true, 2}).value_or(Plan()), 0.5);
}

}  // namespace
}  // namespace cudnn_shim::test::emulated_kernels
