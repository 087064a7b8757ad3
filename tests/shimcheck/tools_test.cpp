// gpus, selftest and warm.
#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

json gpu(const char* capability, const char* sms, const char* clock) {
  return shimcheck_report(
      0, {"gpus", "--gpu", capability, "--sms", sms, "--clock-mhz", clock})["gpus"][0];
}

TEST(Gpus, ReproducePublishedRates) {
  const auto expect = [](const json& of, double fp32, double fp64, double tensor) {
    EXPECT_NEAR(of["peak_tflops"]["fp32"], fp32, 0.05);
    EXPECT_NEAR(of["peak_tflops"]["fp64"], fp64, 0.05);
    EXPECT_NEAR(of["peak_tflops"]["tensor_fp16"], tensor, 0.5);
  };
  expect(gpu("6.0", "56", "1480"), 10.6, 5.3, 0);
  expect(gpu("7.0", "80", "1530"), 15.7, 7.8, 125);
  expect(gpu("8.0", "108", "1410"), 19.5, 9.7, 312);
  EXPECT_EQ(shimcheck_report(0, {"gpus"})["gpus"][0]["peak_tflops"]["fp32"], 38.4);
}

TEST(Gpus, AdviseWhereATypeIsSlow) {
  const json consumer = gpu("6.1", "28", "1582");
  EXPECT_NEAR(
      consumer["peak_tflops"]["fp32"].get<double>() / consumer["peak_tflops"]["fp64"].get<double>(),
      32, 0.1);
  EXPECT_THAT(consumer["advice"].dump(),
              testing::AllOf(HasSubstr("FP16 runs at 1/64"), HasSubstr("FP64 runs at 1/32")));
  EXPECT_TRUE(gpu("6.0", "56", "1480")["advice"].empty());
}

TEST(Gpus, GuessNothingOfAnUnknownOne) {
  for (const char* capability : {"15.0", "9.5"}) {
    const json unknown = gpu(capability, "200", "2000");
    EXPECT_EQ(unknown["architecture"], "unknown");
    for (const json& rate : unknown["peak_tflops"]) EXPECT_TRUE(rate.is_null());
  }
}

std::string outcomes(const json& report) {
  std::vector<std::string> words;
  for (const json& result : report["results"]) words.push_back(result["outcome"]);
  return join(words, " ");
}

TEST(Selftest, PassesWhatTheStandInComputesAndNamesWhatItRefuses) {
  const Variables stand_in = {{"CUDNN_SHIM_BACKEND", stand_in_folder()}};
  EXPECT_EQ(outcomes(shimcheck_report(0, {"selftest", "--generation", "2", "--generation", "4"},
                                      stand_in)),
            "passed passed passed passed passed");
  const json report = shimcheck_report(1, {"selftest", "--generation", "7"}, stand_in);
  EXPECT_EQ(outcomes(report), "passed passed passed failed");
  EXPECT_THAT(report["results"][3]["detail"].get<std::string>(),
              HasSubstr("returned CUDNN_STATUS_"));
}

TEST(Selftest, ShowsALibraryMiscomputingAbortingAndHanging) {
  const auto with = [](const char* fault) {
    return outcomes(shimcheck_report(1,
                                     {"selftest", fake_cublas_folder(100) / "libcublas.so.10.0",
                                      "--time-limit", fault[0] == 'h' ? "1" : "100"},
                                     {{"FAKE_LIBRARY_FAULT", fault}}));
  };
  EXPECT_EQ(with("none"), "wrong wrong");
  EXPECT_EQ(with("abort"), "crashed crashed");
  EXPECT_EQ(with("hang"), "timed-out not-run");
}

TEST(Selftest, NeverPassesWithoutAGpu) {
  EXPECT_EQ(shimcheck_report(1, {"selftest"}, {{"FAKE_CUDA_GPUS", "none"}})["verdict"],
            "will-not-work");
}

using GpuSelftest = GpuTest;

TEST_F(GpuSelftest, PassesThroughEveryShim) {
  const Outcome outcome = run_program({shimcheck_program(), "selftest"});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  // The other libraries are tested only where they are installed.
  EXPECT_EQ(occurrences(outcome.out, "\ncuDNN ") + occurrences(outcome.out, "\ncuBLAS "), 49U);
  EXPECT_EQ(occurrences(outcome.out, "\nCUDA runtime "), 8U);
  EXPECT_EQ(occurrences(outcome.out, "\nMAGMA "),
            occurrences(outcome.out, "\ncuSOLVER 11 ") > 0 ? 3U : 0U);
}

class Warm : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* file : {"libptx52_kernels.so", "libsm90_kernels.so", "libold_plugin.so"})
      fs::copy(host_file(file), scratch_.make("app"));
    // A cuDNN whose code would need compiling too.
    fs::copy(host_file("libptx52_kernels.so"), scratch_.path() / "app/libcudnn.so.7");
  }

  json warm(int status, Variables variables = {}) const {
    variables.emplace("CUDA_CACHE_PATH", cache_);
    return shimcheck_report(status, {"warm", scratch_.path() / "app"}, variables);
  }

  size_t cached() const {
    return fs::exists(cache_) ? std::distance(fs::directory_iterator(cache_), {}) : 0;
  }

  ScratchFolder scratch_;
  Path cache_ = scratch_.path() / "cache";
};

TEST_F(Warm, CompilesOnlyWhatThisGpuLacksCodeForAndWeDoNotReplace) {
  EXPECT_EQ(
      warm(0)["files"],
      json::parse(
          R"([{"path": "libptx52_kernels.so", "modules": 1, "compiled": 1, "problem": null}])"));
  EXPECT_EQ(cached(), 1U);
  warm(0, {{"FAKE_CUDA_GPUS", "8.6,8.6,9.0"}});
  EXPECT_EQ(cached(), 4U);
}

TEST_F(Warm, SaysWhyTheCacheCouldNotKeepIt) {
  const auto remedy = [this](const Variables& variables) {
    return warm(1, variables)["next_step"].get<std::string>();
  };
  EXPECT_THAT(remedy({{"CUDA_CACHE_DISABLE", "1"}}), HasSubstr("unset it"));
  EXPECT_THAT(remedy({{"CUDA_CACHE_PATH", "/dev/null/cache"}}), HasSubstr("cannot be written"));
  EXPECT_EQ(cached(), 0U);
  EXPECT_THAT(remedy({{"CUDA_CACHE_MAXSIZE", "10"}}), HasSubstr("export CUDA_CACHE_MAXSIZE="));
  EXPECT_EQ(warm(1, {{"FAKE_CUDA_COMPILE", "218"}})["files"][0]["problem"],
            "the driver gave CUDA error 218");
}

// Its pip copies the fake cuDNN 9 into the target, and then does what PIP_THEN says.
TEST(Terminal, GetsColourAndAPipeDoesNot) {
  const std::string command = concat(shimcheck_program(), " scan /bin/true --gpu 9.0");
  EXPECT_THAT(run_program({"sh", "-c", command}).out, HasSubstr("Verdict: works"));
  const auto on_terminal = [&](const char* no_colour) {
    return run_program({"script", "-qc", command, "/dev/null"},
                       {{"TERM", "xterm"}, {"NO_COLOR", no_colour}})
        .out;
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("Verdict: \033[1;32mworks"));
  EXPECT_THAT(on_terminal("1"), HasSubstr("Verdict: works"));
}

TEST(Help, HasExamplesForEveryCommand) {
  for (const char* command :
       {"scan", "explain", "selftest", "gpus", "run", "bundle", "warm", "fetch"})
    EXPECT_THAT(run_program({shimcheck_program(), command, "--help"}).out,
                testing::ContainsRegex(concat("Examples:\\s+shimcheck ", command)));
}

}  // namespace
}  // namespace cudnn_shim::test
