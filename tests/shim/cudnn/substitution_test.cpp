#include "tests/shim/cudnn/scripted_convolution.h"

namespace cudnn_shim::test {
namespace {

TEST(Substitution, SizesAndRunsAnotherAlgorithmOfModestWorkspace) {
  const std::string log = over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{4, size_t{1} << 30U}, {1, 100}, {0, 0}});
    size_t bytes = 0;
    ASSERT_OK(c.host.GetConvolutionForwardWorkspaceSize(c.host.handle, c.x, c.w, c.conv, c.x,
                                                        forward_algo::kWinograd, &bytes));
    EXPECT_EQ(bytes, 256U);
    EXPECT_OK(c.forward(forward_algo::kWinograd, bytes));
    EXPECT_EQ(c.algo_run, 1);
  });
  EXPECT_EQ(log, "");
}

TEST(Substitution, StaysWithinAWorkspaceSizedForTheOldLibrary) {
  over_fake(9, {}, [] {
    ScriptedConvolution c(5, {{1, 100}, {2, 50}, {0, 0}});
    for (const auto& [workspace, algo] : std::map<size_t, int>{{100, 1}, {99, 2}, {49, 0}}) {
      EXPECT_OK(c.forward(1, workspace));
      EXPECT_EQ(c.algo_run, algo);
    }
  });
}

TEST(Substitution, KeepsDeterminismInMemoryOfItsOwnIfNeedBe) {
  const std::string log = over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{data_algo::kAlgo0, 0}, {data_algo::kAlgo1, 10}});
    for (const ConvolutionAlgo asked : {data_algo::kWinograd, data_algo::kAlgo1}) {
      for (const size_t workspace : {10, 9, 0}) {
        EXPECT_OK(c.backward_data(asked, workspace));
        EXPECT_EQ(c.algo_run, data_algo::kAlgo1);
      }
    }
    EXPECT_EQ(fake_device_allocations(), 0);
  });
  EXPECT_EQ(log, "");
}

TEST(Substitution, SizesADeterministicAlgorithmHoweverHungry) {
  over_fake(9, {}, [] {
    constexpr size_t kHungry = size_t{1} << 30U;
    ScriptedConvolution c(7, {{data_algo::kAlgo0, 0}, {data_algo::kFft, kHungry}});
    size_t bytes = 0;
    ASSERT_OK(c.host.GetConvolutionBackwardDataWorkspaceSize(c.host.handle, c.w, c.x, c.conv, c.x,
                                                             data_algo::kAlgo1, &bytes));
    EXPECT_EQ(bytes, kHungry);
  });
}

TEST(Substitution, RefusesWhereNoAlgorithmIsDeterministic) {
  const std::string log = over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{data_algo::kAlgo0, 0}});
    EXPECT_EQ(c.backward_data(data_algo::kAlgo1, 100), Status::kNotSupported);
    EXPECT_EQ(c.algo_run, -1);
  });
  EXPECT_THAT(log, HasSubstr("no deterministic one"));
}

TEST(Substitution, FallsBackFromHalfSumsToFloat) {
  over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{1, 0, true}}, DataType::kHalf);
    c.conv = c.host.convolution({{1, 1}, {1, 1}, {1, 1}}, DataType::kHalf);
    EXPECT_OK(c.forward(1, 0));
    EXPECT_EQ(c.settings_run.compute_type, DataType::kFloat);
  });
}

TEST(Substitution, KeepsBackend8OffTensorCoresWhereItMiscomputes) {
  over_fake(8, {}, [] {
    ScriptedConvolution c(7, {{1, 0}}, DataType::kHalf);
    for (const auto& [dilation, math] :
         std::map<int, MathType>{{1, MathType::kTensorOp}, {2, MathType::kFma}}) {
      c.conv = c.host.convolution({{1, 1}, {3, 3}, {dilation, dilation}});
      EXPECT_OK(c.backward_data(1, 0));
      EXPECT_EQ(c.settings_run.math, math);
    }
  });
}

TEST(Substitution, LeavesRefusedWhatNoLibraryEverRan) {
  over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{0, 0}});
    EXPECT_EQ(c.forward(forward_algo::kDirect, 0), Status::kNotSupported);
    EXPECT_EQ(c.forward(99, 0), Status::kNotSupported);
    c.conv = c.host.convolution({{1, 1}, {2, 2}, {1, 1}});
    EXPECT_EQ(c.forward(forward_algo::kFft, 0), Status::kNotSupported);
    EXPECT_EQ(c.algo_run, -1);
  });
}

TEST(Substitution, DoesNotRetryAConvolutionThatMayHaveWritten) {
  over_fake(9, {}, [] {
    ScriptedConvolution c(7, {{1, 0}, {0, 0}});
    recorder().on(ids::cudnnConvolutionForward, [](const RecordedCall&) { return 5003; });
    EXPECT_EQ(c.forward(1, 0), Status::kExecutionFailed);
    EXPECT_EQ(recorder().calls_to(ids::cudnnConvolutionForward).size(), 1U);
  });
}

TEST(Substitution, WarnsWhenNothingRuns) {
  const std::string log = over_fake(
      9, {}, [] { EXPECT_EQ(ScriptedConvolution(7, {}).forward(1, 0), Status::kNotSupported); });
  EXPECT_THAT(log, HasSubstr("output is left unwritten"));
}

}  // namespace
}  // namespace cudnn_shim::test
