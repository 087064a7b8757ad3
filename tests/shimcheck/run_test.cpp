#include "support/text.h"
#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

Outcome run(const std::vector<std::string>& arguments,
            const Path& shimcheck = shimcheck_program()) {
  std::vector<std::string> command{shimcheck, "run", "--backend", fake_cudnn_folder(9)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_program(command, {{"LD_LIBRARY_PATH", fake_driver_folder()}, {"LD_PRELOAD", ""}});
}

TEST(Run, BeatsTheProgramsRpath) {
  EXPECT_THAT(run_program({host_file("linked_host")}).out, StartsWith("version 0\n"));
  EXPECT_THAT(run({"--", host_file("linked_host")}).out,
              StartsWith("version 7605\ndescriptor CUDNN_STATUS_SUCCESS\n"));
}

TEST(Run, PassesSettingsArgumentsAndTheExitStatus) {
  const Outcome outcome =
      run({"--report-version", "7.0.2", "--", host_file("linked_host"), "--log", "a b", "--"});
  EXPECT_THAT(outcome.out, StartsWith("version 7002\nargument --log\nargument a b\nargument --\n"));
  EXPECT_EQ(outcome.status, 3);
}

TEST(Run, TakesFastWithOrWithoutAValue) {
  EXPECT_EQ(run({"--fast", "--", "printenv", "CUDNN_SHIM_FAST"}).out, "1\n");
  EXPECT_EQ(run({"--fast", "0", "--", "printenv", "CUDNN_SHIM_FAST"}).out, "0\n");
}

TEST(Run, PrintsItsPlanAndStartsNothingInADryRun) {
  const Outcome outcome = run({"--dry-run", "--", host_file("linked_host")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              testing::AllOf(StartsWith("libcudnn.so.7: the shim cudnn7, since its own"),
                             HasSubstr("  LD_PRELOAD=" + shim_library(7).string()),
                             testing::Not(HasSubstr("descriptor"))));
}

TEST(Run, PreloadsOnlyTheHooksIntoAProgramThatLinksNoCudnn) {
  const Path root = shim_folder(2).parent_path();
  const Outcome outcome = run({"--", "sh", "-c", "echo \"[$LD_PRELOAD] $LD_LIBRARY_PATH\""});
  EXPECT_THAT(outcome.out, StartsWith(concat("[", root / kExecLibrary, ":", root / kJitLibrary, ":",
                                             root / kOpenLibrary, "] ", shim_folder(2))));
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr(shim_folder(of_cublas(101)).string() + ":"),
                             testing::EndsWith(":" + fake_driver_folder().string() + "\n")));
}

TEST(Run, PreloadsANamedGenerationForAProgramStartedByAScript) {
  EXPECT_THAT(run({"--generation", "7", "--", "sh", "-c", "\"$0\"", host_file("linked_host")}).out,
              StartsWith("version 7605\n"));
}

TEST(Run, WorksFromAMovedTreeWithAnAwkwardName) {
  const ScratchFolder scratch;
  const Path prefix = scratch.make("my $HOME: tools");
  for (const char* folder : {"bin", "lib"})
    fs::copy(build_folder() / folder, prefix / folder, fs::copy_options::recursive);
  const Outcome outcome = run({"--", host_file("linked_host")}, prefix / "bin/shimcheck");
  EXPECT_THAT(outcome.out, StartsWith("version 7605\ndescriptor CUDNN_STATUS_SUCCESS\n"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Run, HandsALaunchersSectionAndQuirksDownToItsChildren) {
  const ScratchFolder root;
  write_file(root.make("bin/glnxa64") / "libcudart.so.10.2", "");
  write_file(root.make("cudnn-shim") / "cudnn-shim.toml",
             "[program.launcher]\nreport_version = '7.0.2'");
  write_file(root.path() / "bin/launcher",
             "echo $MW_CUDA_FORWARD_COMPATIBILITY; " + host_file("linked_host").string());
  EXPECT_THAT(run_through_shim({"--generation", "7"}, {"sh", root.path() / "bin/launcher"},
                               {{"XDG_CONFIG_HOME", root.path()}})
                  .out,
              StartsWith("1\nversion 7002\n"));
}

TEST(SettingsFile, IsReadBesideACopiedShim) {
  const ScratchFolder scratch;
  const Path folder = scratch.make("lib", shim_folder(7));
  write_file(folder / "cudnn-shim.toml",
             "report_version = '7.1.4'\n[program.bereft_host]\nreport_version = '7.0.2'");
  EXPECT_THAT(run_program({host_file("bereft_host")}, {{"LD_LIBRARY_PATH", folder}}).out,
              StartsWith("version 7002\n"));
  EXPECT_THAT(run_program({host_file("runpath_host")}, {{"LD_LIBRARY_PATH", folder}}).out,
              StartsWith("version 7104\n"));
}

TEST(Run, SaysWhenItsLibrariesAreMissing) {
  const ScratchFolder scratch;
  const Outcome outcome =
      run({"--", "true"}, scratch.make("bin", build_folder() / "bin") / "shimcheck");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("reinstall"));
}

}  // namespace
}  // namespace cudnn_shim::test
