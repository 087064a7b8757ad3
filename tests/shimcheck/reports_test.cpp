#include <nlohmann/json.hpp>

#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

using nlohmann::json;
using testing::AllOf;

Outcome shimcheck(std::vector<std::string> arguments, Variables variables = {}) {
  arguments.insert(arguments.begin(), shimcheck_program());
  variables.emplace("LD_LIBRARY_PATH", fake_driver_folder());
  return run_program(arguments, variables);
}

TEST(Overview, ShowsGpusChoicesAVerdictAndTheNextStep) {
  const Outcome outcome =
      shimcheck({"--backend", fake_cudnn_folder(8)},
                {{"FAKE_CUDA_GPUS", "6.1,8.6"}, {"FAKE_CUDA_VERSION", "12020"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("compute capability 6.1"), HasSubstr("compute capability 8.6"),
                    HasSubstr("supports CUDA 12.2"), HasSubstr("cuDNN 2 to 8 programs use: 8.4.1"),
                    HasSubstr("cuDNN 9 programs use: nothing"), HasSubstr("Verdict: works"),
                    HasSubstr("shimcheck run")));
}

TEST(Overview, FailsWithoutAGpu) {
  const Outcome outcome =
      shimcheck({"--json", "--backend", fake_cudnn_folder(9)}, {{"FAKE_CUDA_GPUS", "none"}});
  EXPECT_EQ(outcome.status, 1);
  const json report = json::parse(outcome.out);
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["verdict"], "will-not-work");
}

TEST(Explain, GivesEveryCandidateAVerdictInJson) {
  const Outcome outcome = shimcheck(
      {"explain", "--json", "--gpu", "8.6", "--driver", "12.2", "--backend", fake_cudnn_folder(9)},
      {{"CUDNN_SHIM_SEARCH", fake_cudnn_folder(7)}});
  EXPECT_EQ(outcome.status, 0);
  const json report = json::parse(outcome.out);
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["chosen"],
            (json{{"version", "9.10.2"}, {"path", fake_cudnn_folder(9) / "libcudnn.so.9"}}));
  const json& rejected = report["candidates"][1];
  EXPECT_EQ(rejected["version"], "7.6.5");
  EXPECT_EQ(rejected["usable"], false);
  EXPECT_THAT(rejected["reason"], HasSubstr("wrong results"));
}

TEST(Explain, ChoosesNullAndFailsWhenNothingFits) {
  const Outcome outcome =
      shimcheck({"explain", "--json", "--generation", "9", "--backend", fake_cudnn_folder(8)});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(json::parse(outcome.out)["chosen"].is_null());
}

TEST(Explain, LetsAFlagOverrideTheEnvironment) {
  const Outcome outcome = shimcheck({"explain", "--backend", fake_cudnn_folder(8)},
                                    {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
  EXPECT_THAT(outcome.out, HasSubstr("chosen   8.4.1"));
}

TEST(Usage, TakesEveryPlainSpellingOfAFlagsValue) {
  using Arguments = std::vector<std::string>;
  const auto said = [](Arguments arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = shimcheck(arguments);
    EXPECT_NE(outcome.status, 2) << outcome.err;
    return outcome.out;
  };
  const std::string expected =
      said({"explain", "--gpu", "9.0", "--driver", "12.2", "--generation", "7"});
  for (const Arguments& arguments : std::vector<Arguments>{
           {"explain", "--gpu", "H100", "--driver", "535.104.05", "--generation", "7003"},
           {"explain", "--gpu", "'sm_90'", "--driver", "CUDA 12.2", "--generation", "v7"},
           {"--gpu", "hopper", "--driver", "12020", "explain", "--generation", "7.6.5"}})
    EXPECT_EQ(said(arguments), expected) << arguments[2];
  EXPECT_EQ(said({"gpus", "--gpu", "P100", "--sms", "56", "--clock-mhz", "1480 MHz"}),
            said({"gpus", "--gpu", "6.0", "--sms", "56", "--clock-mhz", "1480"}));
}

TEST(Usage, WithNoCommandCanImagineAGpu) {
  const Outcome outcome = shimcheck({"--gpu", "RTX 5090", "--driver", "13.0"});
  EXPECT_NE(outcome.status, 2) << outcome.err;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("12.0"), HasSubstr("imagined")));
}

TEST(Usage, ThatIsWrongGivesStatus2AndARemedy) {
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"explain", "--gpu", "pascal"}, "such as 6.1"},
      {{"explain", "--gpu", "TITAN X"}, "may mean 5.2 or 6.1"},
      {{"explain", "--driver", "latest"}, "such as 12.2"},
      {{"--gpu", "9.0", "run", "--", "true"}, "leave --gpu"},
      {{"explain", "--generation", "12"}, "takes one of 2, 3"},
      {{"--math", "quick"}, "exact, tf32 or fp16"},
      {{"frobnicate"}, "--help"},
      {{"run"}, "needs a program"},
      {{"run", "ls"}, "put -- before"},
  };
  for (const auto& [arguments, remedy] : cases) {
    const Outcome outcome = shimcheck(arguments);
    EXPECT_EQ(outcome.status, 2) << remedy;
    EXPECT_THAT(outcome.err, HasSubstr(remedy));
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace cudnn_shim::test
