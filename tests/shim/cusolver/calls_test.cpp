#include "tests/fakes/recorder.h"
#include "tests/harness/child.h"
#include "tests/shim/cusolver/client.h"

namespace cudnn_shim::cusolver {
namespace {

using namespace test;

std::string over_fake_cusolver(const std::function<void()>& body) {
  return over_fake(9, {{"CUDNN_SHIM_CUSOLVER_BACKEND", fake_folder(of_cusolver(120))}}, body);
}

// Makes a function that ends in _bufferSize give these sizes through its last arguments.
template <class Size>
void give_sizes(FunctionId id, const std::vector<Size>& sizes) {
  recorder().on(id, [sizes](const RecordedCall& call) {
    for (size_t i = 0; i < sizes.size(); ++i)
      *call.argument<Size*>(call.arguments.size() - sizes.size() + i) = sizes[i];
    return 0;
  });
}

TEST(Cusolver, ShowsItsOwnVersionWithoutLoadingABackend) {
  for (const auto& [generation, number] : std::map<int, int>{{101, 10600}, {110, 11705}}) {
    over_fake_cusolver([generation = generation, number = number] {
      int version = 0;
      EXPECT_OK(open_cusolver(generation).GetVersion(&version));
      EXPECT_EQ(version, number);
      EXPECT_EQ(dlopen("libcusolver.so.12", RTLD_NOW | RTLD_NOLOAD), nullptr);
    });
  }
}

TEST(Cusolver, LendsOrmqrAWorkAreaOnlyIfTheCallersIsTooSmall) {
  over_fake_cusolver([] {
    give_sizes<int>(ids::cusolverDnSormqr_bufferSize, {100});
    float work = 0;
    for (const int given : {99, 100}) {
      EXPECT_OK(open_cusolver(75).DnSormqr(nullptr, kLeft, kPlain, 4, 4, 4, nullptr, 4, nullptr,
                                           nullptr, 4, &work, given, nullptr));
      const RecordedCall call = recorder().calls_to(ids::cusolverDnSormqr).back();
      EXPECT_EQ(call.argument<float*>(11) == &work, given == 100);
      EXPECT_EQ(call.argument<int>(12), 100);
      EXPECT_EQ(fake_device_allocations(), 0);
    }
  });
}

TEST(Cusolver, BringsTheWorkAreaOnTheHostForTheSolversOfCuda11) {
  over_fake_cusolver([] {
    const Functions cusolver = open_cusolver(110);
    give_sizes<size_t>(ids::cusolverDnXgetrf_bufferSize, {640, 48});
    size_t bytes = 0;
    EXPECT_OK(cusolver.DnGetrf_bufferSize(nullptr, nullptr, 3, 4, 0, nullptr, 5, 0, &bytes));
    EXPECT_EQ(bytes, 640U);
    EXPECT_OK(cusolver.DnGetrf(nullptr, nullptr, 3, 4, 0, nullptr, 5, nullptr, 0, &bytes, bytes,
                               nullptr));
    const RecordedCall call = recorder().calls_to(ids::cusolverDnXgetrf).back();
    EXPECT_EQ(call.argument<void*>(9), &bytes);
    EXPECT_NE(call.argument<void*>(11), nullptr);
    EXPECT_EQ(call.argument<size_t>(12), 48U);
  });
}

TEST(Cusolver, CountsTrtrisWorkAreaInWholeNumbers) {
  over_fake_cusolver([] {
    recorder().on(ids::cusolverDnXtrtri_bufferSize, [](const RecordedCall& call) {
      *call.argument<size_t*>(7) = call.argument<int>(4) == data_type::kFloat ? 9 : 33;
      return 0;
    });
    int count = 0;
    EXPECT_OK(open_cusolver(101).DnZtrtri_bufferSize(nullptr, kLower, 0, 4, nullptr, 4, &count));
    EXPECT_EQ(count, 3);
  });
}

TEST(Cusolver, RefusesAnLuWhosePanelTheBackendWouldMiscount) {
  const std::string log = over_fake_cusolver([] {
    const auto factor = [](int64_t m, int64_t n, int64_t lda) {
      return open_cusolver(101).DnGetrf(nullptr, nullptr, m, n, data_type::kFloat, nullptr, lda,
                                        nullptr, data_type::kFloat, nullptr, 0, nullptr);
    };
    EXPECT_OK(factor(46'400, 46'400, 46'400));
    EXPECT_OK(factor(2'200'000, 1000, 2'200'000));
    EXPECT_EQ(factor(80, 70, (1 << 25) + 4), Status::kNotSupported);
    EXPECT_EQ(factor((1 << 30) + 4, 2, (1 << 30) + 4), Status::kNotSupported);
  });
  EXPECT_EQ(occurrences(log, "cusolverDnGetrf"), 1U) << log;
}

TEST(Cusolver, NeverForwardsACallWhoseArgumentsAreInDoubt) {
  const std::string log = over_fake_cusolver([] {
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(open_cusolver(101).DnIRSInfosCreate(nullptr, nullptr), Status::kNotSupported);
      EXPECT_EQ(open_cusolver(75).DnSsytrd(nullptr, 'U', 1, nullptr, 1, nullptr, nullptr, nullptr,
                                           nullptr, 0, nullptr),
                Status::kNotSupported);
    }
    EXPECT_TRUE(recorder().calls.empty());
  });
  EXPECT_EQ(occurrences(log, "cusolverDnIRSInfosCreate"), 1U) << log;
  EXPECT_EQ(occurrences(log, "cusolverDnSsytrd"), 1U) << log;
}

}  // namespace
}  // namespace cudnn_shim::cusolver
