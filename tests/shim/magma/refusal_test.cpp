// How a call that is not served, or fails, tells its caller. The fake driver takes any memory for
// the GPU's. Calls that end the process are in static_copies_test.cpp.
#include <cmath>

#include "symbols/magma/types.h"
#include "tests/harness/child.h"
#include "tests/harness/stand_in.h"

namespace cudnn_shim::magma {
namespace {

using namespace test;

constexpr int kUnwrittenInfo = 12345;

std::string with_magma(bool has_backends, const std::function<void(const StandIn&)>& body) {
  const ScratchFolder empty;
  return over_fake(
      9,
      {{"CUDNN_SHIM_CUBLAS_BACKEND", has_backends ? fake_cublas_folder(130) : empty.path()},
       {"CUDNN_SHIM_CUSOLVER_BACKEND",
        has_backends ? fake_folder({kSolver.library, 120}) : empty.path()}},
      [&] { body(StandIn(kStandIn)); });
}

TEST(MagmaRefusal, WritesInfoWhereverItStands) {
  const std::string said = with_magma(true, [](const StandIn& call) {
    const auto expect_refusal = [&](const char* name, auto... arguments) {
      int info = kUnwrittenInfo;
      EXPECT_EQ(call(name, arguments..., &info), kNotSupported) << name;
      EXPECT_EQ(info, kNotSupported) << name;
    };
    void* any = nullptr;
    expect_refusal("magma_cpotrf_gpu", Triangle::kLower, 1, any, 1);
    expect_refusal("magma_dgesv", 1, 1, any, 1, any, any, 1);
    expect_refusal("magma_zheevd", Vectors::kNone, Triangle::kLower, 1, any, 1, any, any, 1, any, 1,
                   any, 1);
    std::vector<int> infos(3, kUnwrittenInfo);
    EXPECT_EQ(call("magma_zgetrf_batched", 1, 1, any, 1, any, infos.data(), 2, Queue()),
              kNotSupported);
    EXPECT_THAT(infos, testing::ElementsAre(kNotSupported, kNotSupported, kUnwrittenInfo));
  });
  EXPECT_THAT(said, HasSubstr("does not replace magma_zheevd. Do that operation on the CPU"));
}

TEST(MagmaRefusal, CoversBadArguments) {
  const std::string said = with_magma(true, [](const StandIn& call) {
    float a[4] = {};
    for (const auto& [triangle, n, stride] : {std::tuple{122, -1, 1}, {122, 2, 1}, {0, 2, 2}}) {
      int info = kUnwrittenInfo;
      call("magma_spotrf_gpu", triangle, n, a, stride, &info);
      EXPECT_EQ(info, kNotSupported);
      info = kUnwrittenInfo;
      float* batch = a;
      call("magma_spotrf_batched", triangle, n, &batch, stride, &info, 1, Queue());
      EXPECT_EQ(info, kNotSupported);
    }
  });
  EXPECT_THAT(said, HasSubstr("magma_spotrf_gpu failed: the shim does not serve these arguments"));
}

TEST(MagmaRefusal, SparesEmptyMatrices) {
  const std::string said = with_magma(false, [](const StandIn& call) {
    const auto expect_success = [&](const char* name, auto... arguments) {
      int info = kUnwrittenInfo;
      EXPECT_EQ(call(name, arguments..., &info, 1, Queue()), 0) << name;
      EXPECT_EQ(info, 0) << name;
    };
    void* none = nullptr;
    expect_success("magma_sgetrf_gpu", 0, 3, none, 1, none);
    expect_success("magma_dgesv_gpu", 0, 3, none, 1, none, none, 1);
    expect_success("magma_sgetri_gpu", 0, none, 1, none, none, 0);
    expect_success("magma_dpotrf_gpu", Triangle::kUpper, 0, none, 1);
    expect_success("magma_spotri_gpu", Triangle::kUpper, 0, none, 1);
    expect_success("magma_dgeqrf2_gpu", 3, 0, none, 3, none);
    expect_success("magma_sgetrf_batched", 0, 0, none, 1, none);
    expect_success("magma_dpotrf_batched", Triangle::kLower, 0, none, 1);
    expect_success("magma_dgesv_batched", 0, 1, none, 1, none, none, 1);
  });
  EXPECT_EQ(said, "");
}

TEST(MagmaRefusal, LeavesNoSolutionWhereThereIsNoInfo) {
  with_magma(false, [](const StandIn& call) {
    int pivot = 1;
    int* pivots = &pivot;
    for (const bool is_lu : {true, false}) {
      float b[] = {1, 2, 3};
      float* batch = b;
      EXPECT_LT(is_lu ? call("magma_sgetrs_batched", Transpose::kNo, 1, 2, &batch, 1, &pivots,
                             &batch, 2, 1, Queue())
                      : call("magma_spotrs_batched", Triangle::kLower, 1, 2, &batch, 1, &batch, 2,
                             1, Queue()),
                0);
      EXPECT_THAT(b, testing::ElementsAre(testing::IsNan(), 2, testing::IsNan()));
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::magma
