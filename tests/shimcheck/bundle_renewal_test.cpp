// Bundling again: what the new bundle follows, what it keeps, and being killed on the way.
#include <csignal>

#include "tests/shimcheck/bundle_life.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;
using testing::StartsWith;

class BundleRenewal : public BundleLife {
 protected:
  // With no cuDNN of its own, so that every GPU needs a backend.
  void make_bare_app() const {
    make_app();
    shell(app_, "rm lib/*");
  }

  std::string carried() const { return run_program({"ls", app_ / ".cudnn-shim/backends"}).out; }
  static std::string files_in(const Path& folder) { return run_program({"ls", folder}).out; }

  // Kills the command at each of its changes to the disk, and then runs it again.
  void expect_finished_after_any_kill(const Words& flags) const {
    const Path start = scratch_.path() / "start";
    fs::remove_all(start);
    install(app_, start);
    ASSERT_EQ(try_bundle(app_, flags).status, 0);
    const auto finished = snapshot(app_);
    for (int after = 0;; ++after) {
      fs::remove_all(app_);
      install(start, app_);
      const int status =
          try_bundle(app_, flags,
                     {{"LD_PRELOAD", build_folder() / "tests/fakes/libfailing_disk.so"},
                      {"FAULT", "kill"},
                      {"FAULT_AFTER", concat(after)}})
              .status;
      if (status == 0 && after > 3) return;
      ASSERT_EQ(status, 128 + SIGKILL);
      const Outcome again = try_bundle(app_, flags);
      ASSERT_EQ(again.status, 0) << "killed after " << after << ": " << again.err;
      ASSERT_EQ(snapshot(app_), finished) << "killed after " << after;
    }
  }

  const Path settings_ = app_ / "lib/cudnn-shim.toml";
  const std::string old_and_new_ = concat(fake_cudnn_folder(7), ":", fake_cudnn_folder(9));
};

TEST_F(BundleRenewal, IsFinishedAfterAKillWhileAProgramIsReplaced) {
  const Path program = make_app();
  write_file(app_ / "bin/packed", read_file(program) + "an archive");
  fs::permissions(app_ / "bin/packed", fs::perms(0755));
  expect_finished_after_any_kill({"--report-cc", "5.2", "--program", "bin/program", "--program",
                                  "bin/packed", "--search", fake_cudnn_folder(9)});
}

TEST_F(BundleRenewal, IsFinishedAfterAKillWithItsEarlierSettingsAndEdits) {
  make_app();
  bundle(app_, {"--report-cc", "5.2", "--search", fake_cudnn_folder(8)});
  write_file(settings_, read_file(settings_) + "fast = true\n");
  expect_finished_after_any_kill({"--math", "tf32", "--search", fake_cudnn_folder(9)});
  EXPECT_THAT(read_file(settings_), testing::AllOf(HasSubstr("5.2"), HasSubstr("fast = true")));
}

TEST_F(BundleRenewal, IsFinishedAfterAKillWhileItsBackendsChange) {
  make_bare_app();
  bundle(app_, {"--with-backends", "--backend", fake_cudnn_folder(8)});
  expect_finished_after_any_kill({"--backend", fake_cudnn_folder(9)});
  EXPECT_EQ(carried(), files_in(fake_cudnn_folder(9)));
}

TEST_F(BundleRenewal, IsUndoneAfterAKillThoughItsFilesWereChangedOrCopied) {
  install(make_release(1), app_ / "a");
  bundle(app_, {"--report-cc", "5.2"});
  shell(app_, R"(cp -a a b; mv a/lib/libcudnn.so.7.6.5 a/lib/moved.so; strip b/bin/program
      echo signed >>a/bin/program; echo "# mine" >>.cudnn-shim/cudnn-shim.toml)");
  expect_finished_after_any_kill({"--undo"});
}

TEST_F(BundleRenewal, CarriesTheBackendsOfTheGpuThatWasLastNamed) {
  make_bare_app();
  const auto before = snapshot(app_);
  const Words for_old_gpu = {"--with-backends", "--gpu", "6.1", "--search", old_and_new_};
  bundle(app_, {"--with-backends", "--gpu", "9.0", "--backend", fake_cudnn_folder(9)});
  EXPECT_EQ(carried(), files_in(fake_cudnn_folder(9)));
  bundle(app_, for_old_gpu);
  EXPECT_EQ(carried(), "libcudnn.so.7\n");
  EXPECT_THAT(bundle(app_, for_old_gpu)["next_step"].dump(), HasSubstr("bundled already"));
  // Neither this machine's GPU, nor one that nothing fits, takes them away.
  try_bundle(app_, {"--log", "info"}, {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
  EXPECT_THAT(carried(), HasSubstr("libcudnn.so.7\n"));
  bundle(app_, {"--with-backends", "--gpu", "2.0"}, 1);
  EXPECT_THAT(carried(), HasSubstr("libcudnn.so.7\n"));
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_), before);
}

TEST_F(BundleRenewal, FollowsANewGpuThoughNothingElseIsAskedAnew) {
  make_bare_app();
  const auto for_gpu = [this](const char* gpu, const Variables& variables) {
    const Outcome outcome = try_bundle(app_, {"--with-backends", "--gpu", gpu}, variables);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return carried();
  };
  EXPECT_EQ(for_gpu("9.0", {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}}),
            files_in(fake_cudnn_folder(9)));
  EXPECT_EQ(for_gpu("6.1", {{"CUDNN_SHIM_SEARCH", old_and_new_}}), "libcudnn.so.7\n");
}

TEST_F(BundleRenewal, ReplacesABackendByAnotherWithTheSameFileNames) {
  make_bare_app();
  const Path later = scratch_.make("later", fake_cudnn_folder(9));
  write_file(later / "libcudnn_ops.so.9", read_file(later / "libcudnn_ops.so.9") + "a fix");
  for (const Path& backend : {fake_cudnn_folder(9), later}) {
    bundle(app_, {"--with-backends", "--backend", backend});
    EXPECT_TRUE(read_file(app_ / ".cudnn-shim/backends/libcudnn_ops.so.9") ==
                read_file(backend / "libcudnn_ops.so.9"));
  }
  EXPECT_FALSE(fs::exists(app_ / ".cudnn-shim/originals/.cudnn-shim"));
}

TEST_F(BundleRenewal, CarriesTheBackendOfAGenerationThatOnlyAFlagNames) {
  fs::copy(host_file("opening_host"), app_);
  bundle(app_, {"--generation", "5", "--with-backends", "--backend", fake_cudnn_folder(8)});
  EXPECT_EQ(carried(), files_in(fake_cudnn_folder(8)));
}

TEST_F(BundleRenewal, FollowsTheInterpreterOfAVirtualEnvironment) {
  const auto make_python = [this](const std::string& name, int release) {
    fs::remove(scratch_.path() / name);
    make_program(scratch_.path() / name,
                 concat("int main(void) { printf(\"python ", release, "\"); return 0; }"));
  };
  make_module(make_venv(app_) / "a/ext.so", "return cudnnGetVersion();",
              {fake_cudnn_folder(7) / "libcudnn.so.7"});
  const auto after_bundling = [this] {
    bundle(app_);
    EXPECT_FALSE(fs::is_symlink(app_ / "bin/python"));
    EXPECT_THAT(bundle(app_)["next_step"].dump(), HasSubstr("bundled already"));
    return start({app_ / "bin/python"}).out;
  };
  for (const Path& target : {scratch_.path() / "python3", Path("../../python3")}) {
    make_python("python3.1", 1);
    shell(scratch_.path(), concat("ln -sf python3.1 python3; ln -sf ", target, " app/bin/python"));
    EXPECT_EQ(after_bundling(), "python 1");
    make_python("python3.1", 2);
    EXPECT_EQ(after_bundling(), "python 2");
    make_python("python3.2", 3);
    shell(scratch_.path(), "ln -sf python3.2 python3");
    EXPECT_EQ(after_bundling(), "python 3");
    fs::remove(scratch_.path() / "python3.2");
    EXPECT_EQ(after_bundling(), "python 3");
    bundle(app_, {"--undo"});
    EXPECT_EQ(fs::read_symlink(app_ / "bin/python"), target);
  }
}

TEST_F(BundleRenewal, ChangesOnlyTheLinesOfAnEditedFileThatItsFlagsName) {
  const Path program = make_app();
  const Path first = scratch_.make("first", fake_cudnn_folder(9));
  const Path second = scratch_.make("second", fake_cudnn_folder(9));
  bundle(app_, {"--math", "tf32", "--fast", "1", "--search", first});
  const std::string sections = "\n[program.other]\nmath = 'exact'\nreport_version = \"7.0.1\"";
  write_file(settings_, concat("# Mine\n\"CUDNN_SHIM_Math\" = 'fp16'  # why\nsearch = [\n  \"",
                               first, "\", # ]\n  'my#own',\n]\njit = 'eager'\n", sections));
  bundle(app_, {"--report-version", "7.0.2", "--search", second});
  const std::string search =
      concat("search = [\"", second, "\", \"my#own\", \"../.cudnn-shim/originals/lib\"]\n");
  const std::string rest = concat(search, "jit = 'eager'\nreport_version = \"7.0.2\"\n", sections);
  EXPECT_EQ(read_file(settings_), "# Mine\n\"CUDNN_SHIM_Math\" = 'fp16'  # why\n" + rest);
  EXPECT_THAT(start({program}).out, StartsWith("7002 "));
  EXPECT_THAT(try_bundle(app_, {}).out, HasSubstr("bundled already"));
  // The flag is as it was at first, and the file is not.
  ASSERT_EQ(try_bundle(app_, {"--math", "tf32"}).status, 0);
  EXPECT_EQ(read_file(settings_), "# Mine\nmath = \"tf32\"  # why\n" + rest);
  bundle(app_, {"--undo"});
  EXPECT_THAT(read_file(app_ / "lib/cudnn-shim.toml.changed"), StartsWith("# Mine"));
}

TEST_F(BundleRenewal, GivesTheHooksWhatAnEditAsksOfTheWholeProcess) {
  make_app();
  bundle(app_);
  write_file(settings_, read_file(settings_) + "report_cc = 5.2\nlog = 'info'\nmath = 'fp16'");
  bundle(app_);
  EXPECT_TRUE(fs::exists(app_ / ".cudnn-shim" / kMaskLibrary));
  EXPECT_THAT(read_file(app_ / ".cudnn-shim/cudnn-shim.toml"),
              testing::AllOf(HasSubstr("5.2"), HasSubstr("info"), Not(HasSubstr("fp16"))));
}

TEST_F(BundleRenewal, IsRefusedWhileAnEditedFileCannotBeRead) {
  make_app();
  bundle(app_);
  write_file(settings_, "math = [");
  const auto before = snapshot(app_);
  EXPECT_THAT(try_bundle(app_, {"--fast"}).err, HasSubstr("cudnn-shim.toml:1: "));
  EXPECT_EQ(snapshot(app_), before);
}

}  // namespace
}  // namespace cudnn_shim::test
