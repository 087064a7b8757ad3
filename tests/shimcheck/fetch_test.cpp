#include <csignal>

#include "support/text.h"
#include "symbols/packages.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Fetch : public testing::Test {
 protected:
  void SetUp() override {
    const Path python = scratch_.make("bin") / "python3";
    write_file(python,
               concat("#!/bin/sh\n[ $4 = --version ] && exec echo pip ${PIP_VERSION:-23.0} from "
                      "x\necho \"$*\" >>",
                      scratch_.path(), "/calls\n", "while [ $1 != --target ]; do shift; done\n",
                      "mkdir -p \"$2/nvidia/cudnn\" && cp -r ", fake_cudnn_folder(9),
                      " \"$2/nvidia/cudnn/lib\" && eval \"$PIP_THEN\"\n"));
    fs::permissions(python, fs::perms::owner_all);
    variables_ = {{"PATH", concat(python.parent_path(), ":/usr/bin:/bin")},
                  {"XDG_DATA_HOME", scratch_.path() / "my data"},
                  {"FAKE_CUDA_GPUS", "6.1"},
                  {"LD_LIBRARY_PATH", fake_driver_folder()}};
  }

  bool is_found() const {
    return occurrences(run_program({shimcheck_program(), "explain"}, variables_).out, "my data") >
           0;
  }

  std::string packages_for(const Words& arguments) const {
    Words words{"fetch", "--dry-run"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return join(shimcheck_report(0, words, variables_)["packages"], " ");
  }

  // It lacks the runtime and cuFFT of CUDA 11, and cuDNN 8.
  Path make_needy_environment() const {
    const Path link = scratch_.path() / "link";
    make_module(
        make_venv(scratch_.path() / "env") / "a/ext.so", "return 0;",
        {make_library(link / "libcudart.so.11.0", ""), make_library(link / "libcufft.so.10", ""),
         fake_cudnn_folder(8) / "libcudnn.so.8"});
    return scratch_.path() / "env";
  }

  // In the script, `fetch` is the command, and `await` repeats its arguments until they succeed.
  Outcome run_shell(const std::string& script) const {
    return run_program({"bash", "-c",
                        concat("cd \"$1\"; fetch() { \"$0\" fetch --yes; }\n"
                               "await() { until \"$@\"; do sleep 0.02; done; }\n",
                               script),
                        shimcheck_program(), scratch_.path()},
                       variables_);
  }

  Path home() const { return scratch_.path() / "my data/cudnn-shim"; }
  std::size_t downloads() const {
    return occurrences(read_file(scratch_.path() / "calls"), "install");
  }

  ScratchFolder scratch_;
  Variables variables_;
};

TEST_F(Fetch, SaysWhatItWillDownloadAndDiscoveryThenChoosesIt) {
  EXPECT_THAT(run_program({shimcheck_program(), "fetch", "--dry-run"}, variables_).out,
              HasSubstr("would download nvidia-cudnn-cu12==9.10.2.21, nvidia-cuda-nvrtc-cu12"));
  EXPECT_FALSE(is_found());
  const json fetched = shimcheck_report(0, {"fetch", "--yes"}, variables_);
  EXPECT_EQ(shimcheck_report(0, {"explain"}, variables_)["chosen"], fetched["chosen"]);
  shimcheck_report(0, {"fetch", "--yes"}, variables_);
  EXPECT_EQ(occurrences(read_file(scratch_.path() / "calls"), "install"), 1U);
}

TEST_F(Fetch, LeavesNothingToChooseWhenItIsInterruptedOrGetsTheWrongThing) {
  for (const char* then :
       {"kill -9 $PPID", "exit 1", "rm \"$2\"/nvidia/cudnn/lib/*ops*", "kill -9 $PPID"}) {
    variables_["PIP_THEN"] = then;
    EXPECT_NE(run_program({shimcheck_program(), "fetch", "--yes"}, variables_).status, 0) << then;
    EXPECT_FALSE(is_found()) << then;
  }
  variables_["PIP_THEN"] = "";
  shimcheck_report(0, {"fetch", "--yes"}, variables_);
  EXPECT_TRUE(is_found());
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_.path() / "my data/cudnn-shim"), {}), 1);
}

TEST_F(Fetch, LeavesNothingAnywhereWhenASignalEndsIt) {
  variables_["TMPDIR"] = scratch_.make("tmp");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // The second takes no notice of signals, and works in a child, as a script around pip does.
    for (const char* installer : {"kill -$SIGNAL $PPID; exec sleep 200",
                                  "trap '' INT TERM HUP; sleep 200 & kill -$SIGNAL $PPID; wait"}) {
      variables_["SIGNAL"] = concat(signal);
      variables_["PIP_THEN"] = concat("mktemp; ", installer);
      // The pipe stays open for as long as anything that fetch started is alive.
      const Outcome outcome = run_shell(
          "timeout 100 bash -c 'set -o pipefail; env --default-signal \"$0\" fetch -y 2>&1 | cat' "
          "\"$0\"");
      EXPECT_EQ(outcome.status, 128 + signal) << installer << outcome.out;
      EXPECT_TRUE(fs::is_empty(home())) << installer;
      EXPECT_TRUE(fs::is_empty(scratch_.path() / "tmp")) << installer;
    }
  }
}

TEST_F(Fetch, GoesOnUnderNohup) {
  variables_["PIP_THEN"] = "kill -HUP $PPID";
  EXPECT_EQ(run_shell("trap '' HUP; fetch").status, 0);
  EXPECT_TRUE(is_found());
}

TEST_F(Fetch, RemovesWhatAKilledOneLeftEvenWithNothingToDo) {
  variables_["TMPDIR"] = scratch_.make("tmp");
  ASSERT_EQ(run_shell("fetch").status, 0);
  run_shell("PIP_THEN='mktemp; kill -9 $PPID' \"$0\" fetch -y --cublas 10.0");
  ASSERT_EQ(std::distance(fs::directory_iterator(home()), {}), 2);
  EXPECT_EQ(run_shell("fetch").status, 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(home()), {}), 1);
  EXPECT_TRUE(fs::is_empty(scratch_.path() / "tmp"));
}

// The disks of clusters: with locks, without, and with locks that no other machine sees.
class FetchTogether : public Fetch, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Fetch::SetUp();
    if (std::string_view(GetParam()) == "Locks") return;
    variables_["LD_PRELOAD"] = make_library(
        scratch_.path() / "disk.so",
        std::string_view(GetParam()) == "NoLocks"
            ? "#include <errno.h>\nint flock() { errno = ENOSYS; return -1; }"
            // Each process then seems to be on a machine of its own.
            : "#include <stdio.h>\n#include <string.h>\n"
              "int flock() { return 0; }\n"
              "FILE* fopen64(const char* name, const char* mode) { return "
              "fopen(strstr(name, \"boot_id\") ? \"/proc/self/stat\" : name, mode); }");
  }
};

INSTANTIATE_TEST_SUITE_P(With, FetchTogether, testing::Values("Locks", "NoLocks", "LocalLocks"),
                         [](const auto& disk) { return std::string(disk.param); });

TEST_P(FetchTogether, TasksWaitForOneDownloadAndAllSucceed) {
  // The task that downloads may itself have waited, for one that then withdrew.
  variables_["PIP_THEN"] = "until [ $(grep -l Waiting task* | wc -l) -ge 5 ]; do sleep 0.02; done";
  const Outcome outcome = run_shell(
      "for n in 1 2 3 4 5 6; do (fetch; echo status $?) >task$n 2>&1 & done; wait; cat task*");
  EXPECT_EQ(occurrences(outcome.out, "status 0"), 6U) << outcome.out;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Waiting for process [0-9]+ on .*nvidia-cudnn"));
  EXPECT_EQ(downloads(), 1U);
  EXPECT_EQ(std::distance(fs::directory_iterator(home()), {}), 1);
}

TEST_P(FetchTogether, AWaitingTaskTakesOverFromOneThatFails) {
  const Outcome outcome = run_shell(
      "PIP_THEN='until grep -qs Waiting second; do sleep 0.02; done; exit 1' fetch &\n"
      "await test -s calls; fetch 2>second");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(downloads(), 2U);
}

TEST_P(FetchTogether, AnotherDownloadLeavesARunningOneAlone) {
  const Outcome outcome = run_shell(
      "PIP_THEN='touch begun; until [ -e over ]; do sleep 0.02; done' fetch & first=$!\n"
      "await test -e begun; \"$0\" fetch -y --cublas 10.0; touch over; wait $first");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_EQ(downloads(), 2U);
  EXPECT_TRUE(is_found());
}

TEST_P(FetchTogether, OneThatHasLongBeenSilentIsTakenForDead) {
  const Outcome outcome = run_shell(
      "PIP_THEN='kill -9 $PPID' fetch; touch -d '1 hour ago' 'my data'/cudnn-shim/.unf*; fetch");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(std::distance(fs::directory_iterator(home()), {}), 1);
}

TEST_F(Fetch, MakesAFolderThatTheShimTrustsUnderAnyUmask) {
  variables_["PIP_THEN"] = "chmod -R a+w \"$2\"";
  ASSERT_EQ(run_shell("umask 0; fetch").status, 0);
  EXPECT_EQ(run_shell("find 'my data' ! -type l -perm /022").out, "");
  // What others could have changed is fetched anew.
  ASSERT_EQ(run_shell("chmod o+w 'my data'/cudnn-shim/*; fetch").status, 0);
  EXPECT_EQ(downloads(), 2U);
  EXPECT_EQ(run_shell("find 'my data' ! -type l -perm /022").out, "");
}

TEST_F(Fetch, DownloadsNothingToWhereTheShimWouldNotLoadIt) {
  const Path data = scratch_.make("my data");
  fs::permissions(data, fs::perms::all);
  EXPECT_THAT(shimcheck_report(1, {"fetch", "-y"}, variables_)["next_step"].get<std::string>(),
              HasSubstr(concat("every user can write to ", data)));
  EXPECT_EQ(downloads(), 0U);
  shimcheck_report(0, {"fetch", "-y", "--trust", data, "--with", "PIP3"}, variables_);
}

// The real pip, with an index of its own.
TEST_F(Fetch, TakesItsIndexFromPipsSettingsAndNoneOfItsHabits) {
  variables_["PATH"] = Environment::current().get("PATH");
  if (run_shell("python3 -I -m pip --version").status != 0) GTEST_SKIP() << "needs pip";
  const auto publish = [this](const std::string& name, const std::string& version,
                              const std::string& needs) {
    const std::string stem = concat(join(split(name, "-"), "_"), "-", version);
    const Path info = scratch_.path() / name / (stem + ".dist-info");
    make_text(info / "METADATA",
              concat("Metadata-Version: 2.1\nName: ", name, "\nVersion: ", version, "\n", needs));
    make_text(info / "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    make_text(info / "RECORD", "");
    const std::string wheel = stem + "-py3-none-any.whl";
    make_text(scratch_.path() / "index" / name / "index.html",
              concat("<!DOCTYPE html><a href=\"", wheel, "\">", wheel, "</a>"));
    run_shell(concat("cd ", name, "; python3 -m zipfile -c ../index/", name, "/", wheel, " *"));
  };
  scratch_.make("needed/nvidia/cudnn/lib", fake_cudnn_folder(9));
  publish("needed", "1.0", "");
  publish("nvidia-cudnn-cu12", "9.10.2.21", "Requires-Dist: needed\n");
  publish("nvidia-cuda-nvrtc-cu12", "12.9", "");
  const Path elsewhere = scratch_.path() / "elsewhere";
  const Path pins = make_text(scratch_.path() / "pins.txt", "nvidia-cudnn-cu12==8.9.2.26\n");
  const Variables habits = {{"user", "true"},           {"require-virtualenv", "true"},
                            {"target", elsewhere},      {"prefix", elsewhere},
                            {"root", elsewhere},        {"no-binary", ":all:"},
                            {"constraint", pins},       {"requirement", pins},
                            {"require-hashes", "true"}, {"no-deps", "true"},
                            {"dry-run", "true"},        {"platform", "win_amd64"}};
  std::string conf = concat("[global]\nindex-url = file://", scratch_.path(), "/index\n");
  std::string exports;
  for (const auto& [key, value] : habits) {
    conf += concat(key, " = ", value, "\n");
    exports += concat("key=", join(split(key, "-"), "_"), "; export PIP_${key^^}=", value, "\n");
  }
  make_text(scratch_.path() / "pip.conf", conf);
  for (const std::string& more : {std::string(), exports}) {
    const Outcome outcome = run_shell(concat(
        "unset ${!PIP_@}; export PIP_CONFIG_FILE=pip.conf; rm -rf 'my data'\n", more, "fetch"));
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_TRUE(is_found());
    EXPECT_FALSE(fs::exists(elsewhere));
  }
}

TEST_F(Fetch, KeepsTheNarrowerOfTwoPins) {
  const Path link = scratch_.path() / "link";
  const Path program = make_program(scratch_.path() / "program", "int main(void) { return 0; }",
                                    {make_library(link / "libcublas.so.10.0", ""),
                                     make_library(link / "libcusolver.so.10.0", "")});
  variables_.insert({{"CUDNN_SHIM_CUBLAS_BACKEND", "1"}, {"CUDNN_SHIM_CUSOLVER_BACKEND", "1"}});
  const Words packages = split(packages_for({program, "--gpu", "12.0", "--driver", "13.0"}), " ");
  EXPECT_THAT(packages, testing::Contains("nvidia-cublas~=13.1.0"));
  EXPECT_THAT(packages, testing::Not(testing::Contains("nvidia-cublas~=13.1")));
}

TEST_F(Fetch, GivesPinsThatExcludeEachOtherAFolderEach) {
  const Path site = make_venv(scratch_.path() / "env");
  for (const int generation : {7, 8})
    make_module(site / (generation == 7 ? "early/ext.so" : "late/ext.so"), "return 0;",
                {fake_cudnn_folder(generation) / concat("libcudnn.so.", generation)});
  variables_["CUDNN_SHIM_BACKEND"] = "1";
  const Outcome outcome = run_shell("\"$0\" fetch env --dry-run --driver 12.2");
  EXPECT_EQ(occurrences(outcome.out, "would download nvidia-cudnn-cu12==8.9.7.29, "), 1U);
  EXPECT_EQ(occurrences(outcome.out, "would download nvidia-cudnn-cu12==9.10.2.21, "), 1U)
      << outcome.out;
}

TEST(Pins, AllHoldOrAreReportedAsAConflict) {
  for (const auto& [a, b, both] :
       std::vector<std::array<std::string, 3>>{{"x", "x~=12.9", "x~=12.9"},
                                               {"x~=13.1", "x~=13.1.0", "x~=13.1.0"},
                                               {"x~=12.0", "x~=12.9", "x~=12.9"},
                                               {"x~=9.5", "x==9.5.0.50", "x==9.5.0.50"},
                                               {"x==1.0", "x==1.0", "x==1.0"},
                                               {"x~=13.0.0", "x~=13.1", ""},
                                               {"x==8.9.7.29", "x==9.19.0.56", ""},
                                               {"x~=12.9", "x==12.6.4.1", ""}}) {
    for (const auto& [first, second] : {std::pair(a, b), std::pair(b, a)}) {
      Words list{first};
      const std::string conflict = add_requirements(list, {"x-cu12", second});
      EXPECT_EQ(list, (both.empty() ? Words{first} : Words{both, "x-cu12"}));
      EXPECT_EQ(conflict,
                both.empty() ? concat("no release is both ", first, " and ", second) : "");
    }
  }
  Words list{"x<13"};
  EXPECT_EQ(add_requirements(list, {"x~=12.1"}), "");
  EXPECT_EQ(list, (Words{"x<13", "x~=12.1"}));
}

TEST_F(Fetch, DownloadsNothingForAGpuThatIsTooOld) {
  EXPECT_THAT(
      shimcheck_report(1, {"fetch", "--gpu", "2.1"}, variables_)["next_step"].get<std::string>(),
      HasSubstr("too old"));
  EXPECT_FALSE(fs::exists(scratch_.path() / "calls"));
}

TEST_F(Fetch, TakesTheRealLibrariesThatAProgramLacksWhereTheyFit) {
  const Path environment = make_needy_environment();
  variables_["CUDNN_SHIM_CUFFT_BACKEND"] = "1";
  EXPECT_EQ(packages_for({environment}),
            "nvidia-cudnn-cu11==8.9.6.50 nvidia-cuda-nvrtc-cu11 nvidia-cufft-cu11~=10.9 "
            "nvidia-cuda-runtime-cu11");
  variables_["CUDNN_SHIM_BACKEND"] = "1";
  EXPECT_THAT(packages_for({environment, "--gpu", "12.0"}),
              testing::AllOf(HasSubstr("nvidia-cudnn-cu13"), HasSubstr("nvidia-cufft~="),
                             HasSubstr("runtime-cu11")));
}

TEST_F(Fetch, InstallsARuntimeThatRunThenFinds) {
  const Path runtime =
      make_library(scratch_.path() / "link/libcudart.so.11.0", "int cudaFree(void) { return 0; }");
  const Path program =
      make_program(scratch_.path() / "program", "int main(void) { return cudaFree(); }", {runtime});
  variables_["PIP_THEN"] = concat("mkdir -p \"$2\"/nvidia/cuda_runtime/lib; cp ", runtime,
                                  " \"$2\"/nvidia/cuda_runtime/lib");
  const std::string line = shimcheck_report(1, {"scan", program}, variables_)["command"];
  EXPECT_EQ(run_program({"sh", "-c", line + " </dev/null"}, variables_).status, 0) << line;
  EXPECT_EQ(packages_for({program}), "");
}

TEST_F(Fetch, ChoosesWheelsThatAnOldPipOrGlibcCanTake) {
  variables_["FAKE_CUDA_GPUS"] = "8.6";
  EXPECT_THAT(packages_for({}), HasSubstr("cu13==9.19"));
  variables_["PIP_VERSION"] = "20.2.4";
  EXPECT_THAT(packages_for({}), HasSubstr("nvidia-cudnn-cu12==9.3.0.75"));
  variables_["PIP_VERSION"] = "";
  variables_["LD_PRELOAD"] = make_library(scratch_.path() / "glibc.so",
                                          R"(char* gnu_get_libc_version(void) { return "2.17"; })");
  EXPECT_EQ(packages_for({"--cublas", "10.0"}), "nvidia-cublas-cu12==12.6.4.1");
}

TEST_F(Fetch, EndsItsInstallerWhenItIsKilledAndFindsItWithChildSignalsIgnored) {
  const Path late = scratch_.path() / "late";
  variables_["PIP_THEN"] =
      concat("kill -9 $PPID; while kill -0 $PPID; do :; done; sleep 0.2; touch ", late);
  run_program({"sh", "-c", "trap '' CHLD; \"$0\" fetch --yes 2>&1 | cat", shimcheck_program()},
              variables_);
  EXPECT_TRUE(fs::exists(scratch_.path() / "calls"));
  EXPECT_FALSE(fs::exists(late));
}

TEST_F(Fetch, IsOfferedOnceByRunOnATerminal) {
  variables_["XDG_CACHE_HOME"] = scratch_.path() / "cache";
  const auto answer = [this](const std::string& word) {
    return run_program({"sh", "-c", "echo $0 | script -qc \"$1 run -- $2\" /dev/null", word,
                        shimcheck_program(), host_file("bereft_host")},
                       variables_)
        .out;
  };
  EXPECT_THAT(answer("n"), testing::AllOf(HasSubstr(" MB"), HasSubstr("To download them later")));
  EXPECT_THAT(answer("y"), testing::Not(HasSubstr("Go on?")));
  fs::remove_all(scratch_.path() / "cache");
  EXPECT_THAT(answer("y"), HasSubstr("descriptor CUDNN_STATUS_SUCCESS"));
}

TEST_F(Fetch, IsNeverAdvisedForABuildThatWasJustRejected) {
  variables_["CUDNN_SHIM_SEARCH"] = fake_cudnn_folder(9);
  const json report =
      shimcheck_report(1, {"explain", "--gpu", "sm_61", "--gpu", "120"}, variables_);
  EXPECT_THAT(report["remedy"].get<std::string>(), HasSubstr("is installed, and does not fit"));
}

}  // namespace
}  // namespace cudnn_shim::test
