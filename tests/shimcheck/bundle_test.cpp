#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "support/text.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::StartsWith;

class Bundle : public testing::Test {
 protected:
  // A program with an RPATH to its own cuDNN 7, which is a link to a file with an unusual mode.
  void SetUp() override {
    fs::copy(host_file("linked_host"), scratch_.make(name_ / "hosts"));
    const Path lib = scratch_.make(name_ / "fake-cudnn7");
    fs::copy(fake_cudnn_folder(7) / "libcudnn.so.7", lib / "libcudnn.so.7.6.5");
    fs::permissions(lib / "libcudnn.so.7.6.5", fs::perms(0540));
    fs::create_symlink("libcudnn.so.7.6.5", lib / "libcudnn.so.7");
    fs::create_symlink("libcudnn.so.7", lib / "libcudnn.so");
  }

  json bundle(std::vector<std::string> flags = {}, int status = 0) const {
    flags.insert(flags.begin(), {"bundle", app_});
    flags.insert(flags.end(), {"--search", fake_cudnn_folder(9)});
    return shimcheck_report(status, flags, {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
  }

  // Its environment holds only what the fake driver and a sanitizer need.
  static Outcome start(const Path& program, const std::vector<std::string>& more = {},
                       const std::string& gpu = "9.0") {
    std::vector<std::string> command = {"env", "-i", "FAKE_CUDA_GPUS=" + gpu,
                                        "LD_LIBRARY_PATH=" + fake_driver_folder().string()};
    for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
      if (const char* options = std::getenv(name))
        command.push_back(std::string(name) + "=" + options);
    }
    command.push_back(program);
    command.insert(command.end(), more.begin(), more.end());
    return run_program(command);
  }

  Path moved() {
    const Path elsewhere = scratch_.path() / "moved: $(x) \"y\"; z";
    fs::rename(app_, elsewhere);
    return app_ = elsewhere;
  }

  Outcome with_fault(const std::string& fault, int after, const std::string& flag) const {
    std::vector<std::string> command = {
        shimcheck_program(),  "bundle",   app_,  "--report-cc", "5.2", "--gpu", "9.0", "--search",
        fake_cudnn_folder(9), "--driver", "13.0"};
    if (!flag.empty()) command.push_back(flag);
    return run_program(command, {{"LD_PRELOAD", build_folder() / "tests/fakes/libfailing_disk.so"},
                                 {"FAULT", fault},
                                 {"FAULT_AFTER", std::to_string(after)}});
  }

  ScratchFolder scratch_;
  Path name_ = "it's an $app";
  Path app_ = scratch_.path() / name_;
};

constexpr const char* kServed = "version 7605\ndescriptor CUDNN_STATUS_SUCCESS\n";

TEST_F(Bundle, WorksByItselfAfterAMoveAndNeedsNoLauncherForAnRpath) {
  const json report = bundle();
  EXPECT_EQ(report["changes"].size(), 2U) << report;
  const Outcome outcome = start(moved() / "hosts/linked_host");
  EXPECT_THAT(outcome.out, StartsWith(kServed));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(shimcheck_report(0, {"scan", app_})["verdict"], "works");
}

TEST_F(Bundle, IsScannedWithItsOwnSettings) {
  bundle({"--backend", fake_cudnn_folder(8)});
  EXPECT_THAT(shimcheck_report(0, {"scan", app_}).dump(),
              HasSubstr("the shim in it serves cuDNN 7 with 8.4.1"));
  write_file(app_ / "fake-cudnn7/cudnn-shim.toml", "math = 'quick'");
  EXPECT_THAT(shimcheck_report(1, {"scan", app_})["next_step"].get<std::string>(),
              HasSubstr("cudnn-shim.toml:1: math cannot be"));
}

TEST_F(Bundle, StillUsesTheOriginalOnAGpuThatItFits) {
  bundle({"--log", "info"});
  EXPECT_THAT(start(app_ / "hosts/linked_host", {}, "7.0").err,
              testing::ContainsRegex("pass through to 7.6.5 at .*originals"));
}

TEST_F(Bundle, AddsWhatIsMissingWhereTheRpathLeads) {
  fs::remove_all(app_ / "fake-cudnn7");
  scratch_.make(name_ / "fake-cudnn7");
  bundle();
  EXPECT_THAT(start(moved() / "hosts/linked_host").out, StartsWith(kServed));
  EXPECT_FALSE(fs::exists(app_ / "hosts/linked_host.real"));
}

TEST_F(Bundle, MasksTheGatedExample) {
  fs::remove_all(app_);
  for (const char* file : {"train_network", "digits.csv"})
    fs::copy(build_folder() / "examples/train_network" / file, scratch_.make(name_));
  bundle({"--report-cc", "5.2", "--backend", stand_in_folder()});
  const Outcome outcome = start(moved() / "train_network", {"--gate", "--epochs", "1"});
  EXPECT_THAT(outcome.out, HasSubstr("Validation accuracy: 9"));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Bundle, ServesAPluginAndAHashedName) {
  for (const char* file : {"opening_host", "libwheel_plugin.so"})
    fs::copy(host_file(file), app_ / "hosts");
  scratch_.make(name_ / "fake-hashed", build_folder() / "tests/fake-hashed");
  bundle();
  EXPECT_THAT(start(moved() / "hosts/opening_host",
                    {"libwheel_plugin.so", "cudnn_version", "libwheel_plugin.so", "cublas_version"})
                  .out,
              testing::MatchesRegex("7605 .*\n12.*"));
}

TEST_F(Bundle, ChangesNothingInADryRunOrASecondRunAndUndoesExactly) {
  const auto before = snapshot(app_);
  EXPECT_FALSE(bundle({"--dry-run", "--report-cc", "5.2"})["changes"].empty());
  EXPECT_EQ(snapshot(app_), before);
  bundle({"--report-cc", "5.2"});
  const auto bundled = snapshot(app_);
  const auto written = fs::last_write_time(app_ / ".cudnn-shim/manifest.json");
  EXPECT_TRUE(bundle()["changes"].empty());
  EXPECT_TRUE(bundle({"--report-cc", "5.2"})["changes"].empty());
  bundle({"--undo", "--dry-run"});
  EXPECT_EQ(snapshot(app_), bundled);
  EXPECT_EQ(fs::last_write_time(app_ / ".cudnn-shim/manifest.json"), written);
  moved();
  bundle({"--report-version", "7.0.2"});
  EXPECT_THAT(start(app_ / "hosts/linked_host").out, StartsWith("version 7002"));
  bundle({"--undo"});
  EXPECT_EQ(snapshot(app_), before);
}

TEST_F(Bundle, LosesNothingWhereverItOrItsUndoIsStopped) {
  const auto before = snapshot(app_);
  int faults = 0;
  for (const std::string fault : {"kill", "full", "read-only"}) {
    for (int after = 0; with_fault(fault, after, "").status != 0; ++after, ++faults) {
      SCOPED_TRACE(concat(fault, " after ", after));
      if (fault == "full") {
        EXPECT_EQ(snapshot(app_), before);
      } else if (after % 2 == 0) {
        bundle({"--report-cc", "5.2"});
        EXPECT_THAT(start(app_ / "hosts/linked_host").out, StartsWith(kServed));
      }
      bundle({"--undo"});
      ASSERT_EQ(snapshot(app_), before);
    }
    for (int after = 0; with_fault(fault, after, "--undo").status != 0; ++after, ++faults) {
      bundle({"--undo"});
      ASSERT_EQ(snapshot(app_), before) << fault << " of the undo after " << after;
      bundle({"--report-cc", "5.2"});
    }
    ASSERT_EQ(snapshot(app_), before);
  }
  EXPECT_GT(faults, 50);
  RecordProperty("faults", faults);
}

TEST_F(Bundle, KeepsWhatWasChangedAfterwardsAndWhatThatReplaced) {
  bundle();
  write_file(app_ / "fake-cudnn7/cudnn-shim.toml", "math = 'tf32'");
  fs::remove(app_ / "fake-cudnn7/libcudnn.so.7.6.5");
  write_file(app_ / "fake-cudnn7/libcudnn.so.7.6.5", "an update");
  EXPECT_EQ(bundle({"--undo"})["notes"].size(), 2U);
  EXPECT_EQ(read_file(app_ / "fake-cudnn7/libcudnn.so.7"), "an update");
  EXPECT_EQ(read_file(app_ / "fake-cudnn7/cudnn-shim.toml.changed"), "math = 'tf32'");
  EXPECT_EQ(read_file(app_ / ".cudnn-shim-superseded/libcudnn.so.7.6.5"),
            read_file(fake_cudnn_folder(7) / "libcudnn.so.7"));
}

TEST_F(Bundle, KeepsAnOriginalThatItCannotCompareWithTheUpdate) {
  bundle();
  const Path library = app_ / "fake-cudnn7/libcudnn.so.7.6.5";
  const std::string original = read_file(fake_cudnn_folder(7) / "libcudnn.so.7");
  const std::string update(original.size(), 'u');
  fs::remove(library);
  write_file(library, update);
  for (const auto& stored : fs::recursive_directory_iterator(app_ / ".cudnn-shim/originals")) {
    if (is_regular_file(stored.symlink_status())) fs::permissions(stored, fs::perms::none);
  }
  in_child({}, [this] {
    // Otherwise root's children could read it.
    for (const int capability : {CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH})
      ASSERT_TRUE(geteuid() != 0 || prctl(PR_CAPBSET_DROP, capability) == 0);
    bundle({"--undo"});
  });
  const Path kept = app_ / ".cudnn-shim-superseded/libcudnn.so.7.6.5";
  fs::permissions(kept, fs::perms::owner_read);
  EXPECT_EQ(read_file(kept), original);
  EXPECT_EQ(read_file(library), update);
}

TEST_F(Bundle, WritesNowhereOutsideWhateverTheLinks) {
  const Path outside = scratch_.make("outside", fake_cudnn_folder(7));
  const auto untouched = snapshot(outside);
  const auto expect_confined = [&] {
    const auto before = snapshot(app_);
    bundle();
    EXPECT_THAT(start(app_ / "hosts/linked_host").out, StartsWith(kServed));
    EXPECT_EQ(snapshot(outside), untouched);
    bundle({"--undo"});
    EXPECT_EQ(snapshot(app_), before);
  };
  fs::remove(app_ / "fake-cudnn7/libcudnn.so.7.6.5");
  fs::create_symlink(outside / "libcudnn.so.7", app_ / "fake-cudnn7/libcudnn.so.7.6.5");
  expect_confined();
  fs::remove_all(app_ / "fake-cudnn7");
  fs::create_directory_symlink(outside, app_ / "fake-cudnn7");
  expect_confined();
  fs::create_directory_symlink(outside, app_ / ".cudnn-shim");
  EXPECT_THAT(bundle({}, 1)["next_step"].get<std::string>(), HasSubstr("without following a link"));
  EXPECT_EQ(snapshot(outside), untouched);
}

// This text is what format 1 looks like. It must stay readable.
std::string manifest_for(const std::string& path, int format = 1) {
  return concat(
      R"({"format": )", format,
      R"(, "settings": {"CUDNN_SHIM_MATH": "tf32"}, "programs": [], "generations": [], "folders": [".cudnn-shim/originals"],
      "files": [{"path": ")",
      path,
      R"(", "original": ".cudnn-shim/originals/x", "digest": "1-12638187200555641996", "source": ""}]})");
}

TEST_F(Bundle, UndoesAStoredManifestAndRefusesABadOne) {
  const Path manifest = app_ / ".cudnn-shim/manifest.json";
  write_file(scratch_.make(name_ / ".cudnn-shim/originals") / "x", "original");
  write_file(app_ / "x", "a");
  for (const auto& [text, remedy] :
       std::map<std::string, std::string>{{manifest_for("x", 2), "update cudnn-shim"},
                                          {"{", "is damaged"},
                                          {manifest_for("../x"), "cannot follow"},
                                          {manifest_for(scratch_.path() / "x"), "cannot follow"}}) {
    write_file(manifest, text);
    const auto before = snapshot(scratch_.path());
    const Outcome outcome = run_program({shimcheck_program(), "bundle", "--undo", app_});
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(remedy));
    EXPECT_EQ(snapshot(scratch_.path()), before);
  }
  write_file(manifest, manifest_for("x"));
  EXPECT_TRUE(bundle({"--undo"})["notes"].empty());
  EXPECT_EQ(read_file(app_ / "x"), "original");
  EXPECT_FALSE(fs::exists(app_ / ".cudnn-shim"));
}

}  // namespace
}  // namespace cudnn_shim::test
