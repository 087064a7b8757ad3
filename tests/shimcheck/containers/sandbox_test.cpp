// Under the real bubblewrap, in a root that has no /proc, no home and no file of ours.
#include <csignal>

#include "tests/shimcheck/containers/root.h"

namespace cudnn_shim::test {
namespace {

class Sandboxed : public NeedsPrivateMounts {
 protected:
  Words sandbox(const Words& command) const {
    Words words{
        "bwrap",    "--clearenv",     "--setenv", "LD_LIBRARY_PATH", "/usr/lib64:/opt/app/lib",
        "--setenv", "FAKE_CUDA_GPUS", "9.0",      "--bind",          root_,
        "/"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
  }

  Outcome run(const Words& command, const Words& flags = {}) const {
    Words words{shimcheck_program(), "run"};
    for (const Words& more : {flags, Words{"--"}, sandbox(command)})
      words.insert(words.end(), more.begin(), more.end());
    return run_program(words, variables_);
  }

  ScratchFolder scratch_;
  Path root_ = make_root(scratch_.path() / "my root");
  Variables variables_{{"XDG_DATA_HOME", scratch_.path() / "da:ta, \"x\""},
                       {"XDG_CONFIG_HOME", scratch_.make("config")},
                       {"XDG_CACHE_HOME", scratch_.path() / "cache"}};
};

TEST_F(Sandboxed, AProgramGetsAFetchedBackendAndTheRootStaysAsItWas) {
  scratch_.make("da:ta, \"x\"/cudnn-shim/x/lib", fake_cudnn_folder(9));
  const auto before = snapshot(root_);
  EXPECT_EQ(run_program(sandbox({"/opt/app/bin/program"})).out, "COMPUTED\nserved\n");
  const Outcome outcome = run({"/opt/app/bin/program"});
  EXPECT_EQ(outcome.out + outcome.err, "served\n");
  EXPECT_EQ(snapshot(root_), before);
}

TEST_F(Sandboxed, TheHostsSettingsHoldWithTheirPaths) {
  const Path backend = scratch_.make("a backend", fake_cudnn_folder(9));
  EXPECT_EQ(run({"/opt/app/bin/program"}).out, "");
  EXPECT_EQ(run({"/opt/app/bin/program"}, {"--backend", backend}).out, "served\n");
  const Path log = scratch_.path() / "log";
  make_text(scratch_.path() / "config/cudnn-shim.toml",
            concat("search = \"", backend, "\"\nlog_file = \"", log, "\"\nlog = \"info\"\n"));
  EXPECT_EQ(run({"/opt/app/bin/program"}).out, "served\n");
  EXPECT_THAT(read_file(log), HasSubstr("9.10.2"));
}

TEST_F(Sandboxed, ArgumentsAndTheExitStatusPassUnchanged) {
  const Outcome outcome = run({"--", "/usr/bin/echo", "a b", "", "--", "$x,'\"", "--log"});
  EXPECT_EQ(outcome.out + outcome.err, "<a b><><--><$x,'\"><--log>");
  EXPECT_EQ(outcome.status, 5);
  make_program(root_ / "usr/bin/dies", "int main(void) { return raise(15); }");
  EXPECT_EQ(run({"/usr/bin/dies"}).status, 128 + SIGTERM);
}

TEST_F(Sandboxed, TheCacheLastsAndNothingElseCanBeWritten) {
  make_program(root_ / "usr/bin/writes", R"(
      #include <stdlib.h>
      int main(void) {
        return printf("%d %d", mkdir(getenv("CUDA_CACHE_PATH"), 0700), mkdir("/mnt/.shimcheck/lib/cudnn-shim/a", 0700)) < 0;
      })");
  EXPECT_EQ(run({"/usr/bin/writes"}).out, "0 -1");
  EXPECT_EQ(run({"/usr/bin/writes"}).out, "-1 -1");
}

TEST_F(Sandboxed, ACLibraryThatIsTooOldIsNamedWithThePortableBuild) {
  remove_symbol_version(root_ / "usr/lib64/libc.so.6", "GLIBC_2.14");
  const Outcome outcome = run({"/usr/bin/echo"});
  EXPECT_EQ(outcome.status, 126);
  EXPECT_THAT(outcome.err, HasSubstr("Use the portable one"));
}

}  // namespace
}  // namespace cudnn_shim::test
