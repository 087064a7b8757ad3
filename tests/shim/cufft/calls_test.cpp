#include "tests/fakes/recorder.h"
#include "tests/harness/child.h"
#include "tests/shim/cufft/client.h"

namespace cudnn_shim::cufft {
namespace {

using namespace test;

std::string over_fake_cufft(const std::function<void()>& body) {
  return over_fake(9, {{"CUDNN_SHIM_CUFFT_BACKEND", fake_folder(of_cufft(120))}}, body);
}

TEST(Cufft, ShowsItsOwnVersionWithoutLoadingABackend) {
  for (const auto& [generation, number] :
       std::map<int, int>{{75, 7050}, {92, 9020}, {101, 10900}}) {
    over_fake_cufft([generation = generation, number = number] {
      int version = 0;
      EXPECT_OK(open_cufft(generation).GetVersion(&version));
      EXPECT_EQ(version, number);
      EXPECT_EQ(dlopen("libcufft.so.12", RTLD_NOW | RTLD_NOLOAD), nullptr);
    });
  }
}

TEST(Cufft, RefusesOnlyTheTransformsThatTheLackOfPaddingChanges) {
  const std::string log = over_fake_cufft([] {
    const Functions cufft = open_cufft(80);
    Plan plan = 3;
    float data[2];
    EXPECT_OK(cufft.Plan1d(&plan, 8, transform::kR2c, 2));
    EXPECT_OK(cufft.SetCompatibilityMode(plan, compatibility::kAll));
    EXPECT_OK(cufft.ExecR2C(plan, data, data));
    EXPECT_EQ(cufft.SetCompatibilityMode(plan, 4), Status::kInvalidValue);
    EXPECT_OK(cufft.SetCompatibilityMode(plan, 0));
    EXPECT_OK(cufft.ExecR2C(plan, data, data + 1));
    EXPECT_EQ(cufft.ExecR2C(plan, data, data), Status::kNotSupported);
    EXPECT_EQ(cufft.XtExec(plan, data, data, kForward), Status::kNotSupported);
    EXPECT_EQ(recorder().calls_to(ids::cufftExecR2C).size(), 2U);

    // These get the same number from the backend.
    EXPECT_OK(cufft.Plan1d(&plan, 8, transform::kR2c, 2));
    EXPECT_OK(cufft.ExecR2C(plan, data, data));
    EXPECT_OK(cufft.Plan1d(&plan, 8, transform::kC2c, 2));
    EXPECT_OK(cufft.SetCompatibilityMode(plan, 0));
    EXPECT_OK(cufft.XtExec(plan, data, data, kForward));
  });
  EXPECT_EQ(occurrences(log, "cufftSetCompatibilityMode"), 1U) << log;
}

TEST(Cufft, RefusesAComplexToRealTransformWhoseInputItCannotReach) {
  const std::string log = over_fake_cufft([] {
    for (const int generation : {80, 101}) {
      const Functions cufft = open_cufft(generation);
      const auto array = from_bits<Distributed>(16);
      Plan plan = 3;
      EXPECT_OK(cufft.Plan2d(&plan, 64, 64, transform::kC2r));
      EXPECT_EQ(cufft.XtExecDescriptorC2R(plan, array, array), Status::kNotSupported);
      EXPECT_EQ(cufft.XtExecDescriptor(plan, array, array, kInverse), Status::kNotSupported);
      EXPECT_EQ(cufft.XtSetCallback(plan, nullptr, 0, nullptr), Status::kNotSupported);
      EXPECT_OK(cufft.XtSetCallback(plan, nullptr, kLastLoadCallback + 3, nullptr));
      EXPECT_OK(cufft.Plan1d(&plan, 64, transform::kZ2d, 4));
      EXPECT_EQ(cufft.XtExecDescriptorZ2D(plan, array, nullptr), Status::kNotSupported);

      EXPECT_OK(cufft.Plan2d(&plan, 64, 64, transform::kR2c));
      EXPECT_OK(cufft.XtExecDescriptorR2C(plan, array, array));
      EXPECT_OK(cufft.XtExecDescriptor(plan, array, array, kForward));
      if (generation != 80) continue;
      EXPECT_OK(cufft.SetCompatibilityMode(plan, 0));
      EXPECT_EQ(cufft.XtExecDescriptorR2C(plan, array, array), Status::kNotSupported);
    }
  });
  EXPECT_THAT(log, HasSubstr("on several GPUs"));
}

TEST(Cufft, GivesTheCufftOfCuda11ACopyUnlessTheProgramIsKnownToBeOfCuda11) {
  const Path backend = fake_folder(of_cufft(101));
  for (const bool is_of_cuda_11 : {false, true}) {
    const Path own = is_of_cuda_11 ? backend : Path();
    over_fake(9, {{"CUDNN_SHIM_CUFFT_BACKEND", backend}, {"LD_LIBRARY_PATH", own}}, [&] {
      const Functions cufft = open_cufft(101);
      const Plan plan = 3;
      float input[10] = {};
      float output[8];
      int64_t length = 8;
      size_t bytes = 0;
      // The fake driver runs no kernel, and this type needs none.
      constexpr int kReal = data_type::kBfloat16;
      EXPECT_OK(cufft.XtMakePlanMany(plan, 1, &length, nullptr, 1, 0, kReal + 1, nullptr, 1, 0,
                                     kReal, 1, &bytes, kReal + 1));
      EXPECT_OK(cufft.XtExec(plan, input, output, kInverse));
      EXPECT_EQ(recorder().calls_to(ids::cufftXtExec).at(0).argument<float*>(1) == input,
                is_of_cuda_11);
    });
  }
}

TEST(Cufft, GivesNoStatusThatTheHostsHeaderLacks) {
  over_fake_cufft([] {
    Plan plan = 0;
    for (const auto& [given, shown] :
         {std::pair(0x13, Status::kInternalError), {8, Status::kInvalidSize}}) {
      recorder().on(ids::cufftPlan2d, [given = given](const RecordedCall&) { return given; });
      EXPECT_EQ(open_cufft(100).Plan2d(&plan, 8, 8, transform::kC2c), shown);
    }
  });
}

TEST(Cufft, NamesARemovedFunctionOnce) {
  const std::string log = over_fake_cufft([] {
    for (int i = 0; i < 2; ++i)
      EXPECT_EQ(open_cufft(101).XtSetDistribution(1, nullptr, nullptr), Status::kNotSupported);
  });
  EXPECT_EQ(occurrences(log, "cufftXtSetDistribution"), 1U) << log;
}

}  // namespace
}  // namespace cudnn_shim::cufft
