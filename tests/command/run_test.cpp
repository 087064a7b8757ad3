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

TEST(Run, PreloadsNothingIntoAProgramThatLinksNoCudnn) {
  const Outcome outcome = run({"--", "sh", "-c", "echo \"[$LD_PRELOAD] $LD_LIBRARY_PATH\""});
  EXPECT_THAT(outcome.out, StartsWith("[] " + shim_folder(2).string()));
  EXPECT_THAT(outcome.out,
              HasSubstr(shim_folder(8).string() + ":" + fake_driver_folder().string() + "\n"));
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

TEST(Run, SaysWhenItsLibrariesAreMissing) {
  const ScratchFolder scratch;
  const Outcome outcome =
      run({"--", "true"}, scratch.make("bin", build_folder() / "bin") / "shimcheck");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("reinstall"));
}

}  // namespace
}  // namespace cudnn_shim::test
