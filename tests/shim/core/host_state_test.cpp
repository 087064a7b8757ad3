// What a host may do to its own process, and a user may type, without the shim being misled.
#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;

class HostState : public testing::Test {
 protected:
  Path host(const std::string& statements) const {
    return make_program(scratch_.path() / "host",
                        "int main(void) { void* handle; int i; " + statements + " }",
                        {fake_cudnn_folder(7) / "libcudnn.so.7"});
  }

  ScratchFolder scratch_;
};

TEST_F(HostState, ItsFilesNeverGetTheLog) {
  const Path model = scratch_.path() / "model";
  const Path program = host(concat("cudnnCreate(&handle); for (i = 3; i < 64; ++i) close(i);",
                                   "for (i = 0; i < 8; ++i) creat(\"", model,
                                   "\", 0600); return cudnnDestroy(handle);"));
  run_through_shim({"--log", "trace", "--log-file", "~/logs/log"}, {program},
                   {{"HOME", scratch_.path()}});
  EXPECT_EQ(read_file(model), "");
  EXPECT_THAT(read_file(scratch_.path() / "logs/log"), HasSubstr("cudnnDestroy("));
}

TEST_F(HostState, AShortageOfDescriptorsPasses) {
  const Path program = host(R"(while (dup(0) >= 0) {} if (cudnnCreate(&handle) == 0) return 1;
      for (i = 3; i < 64; ++i) close(i); return cudnnCreate(&handle);)");
  const Outcome outcome = run_through_shim({}, {"sh", "-c", "ulimit -n 64; exec \"$0\"", program});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("too many open files"));
}

TEST_F(HostState, PathsMeanWhatTheyDidBeforeItChangedItsFolder) {
  const Path program =
      host(R"(chdir("data"); printf("%d", cudnnGetVersion()); return cudnnCreate(&handle);)");
  make_text(scratch_.make("lib", shim_folder(7)) / "cudnn-shim.toml", "report_version = '7.0.2'");
  make_text(scratch_.path() / "data/lib/cudnn-shim.toml", "report_version = '7.1.4'");
  EXPECT_EQ(run_program({"env", "-C", scratch_.path(), "LD_LIBRARY_PATH=lib", program}).out,
            "7002");
  fs::create_directory_symlink(fake_cudnn_folder(9), scratch_.path() / "backend");
  const Outcome outcome = run_program({"env", "-C", scratch_.path(), shimcheck_program(), "run",
                                       "--backend", "backend", "--search", "absent", "--", program},
                                      {{"LD_LIBRARY_PATH", fake_driver_folder()}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("/absent, which is not a folder"));
}

TEST_F(HostState, AnUnloadedPluginIsNotTakenForTheNext) {
  const std::string ask =
      "int major(void) { int value; cuInit(0); cuDeviceGetAttribute(&value, 75, 0); return value; "
      "}";
  const Words driver{fake_driver_folder() / "libcuda.so.1"};
  const Path plain = make_library(scratch_.path() / "a.so", ask, driver);
  const Path with_kernels = make_library(scratch_.path() / "b.so", ask + R"(
      __attribute__((section(".nv_fatbin"), used, aligned(8))) static const unsigned code[16] =
          {0xBA55ED50, 0x100001, 48, 0, 0x10002, 48, 0, 0, 0, 0, 0, 90};)",
                                         driver);
  const Path program = make_program(scratch_.path() / "host", R"(#include <dlfcn.h>
      int main(int count, char** words) {
        while (*++words) {
          void* plugin = dlopen(*words, RTLD_NOW);
          printf("%d ", ((int (*)(void))dlsym(plugin, "major"))());
          dlclose(plugin);
        }
      })",
                                    driver);
  EXPECT_EQ(run_through_shim({"--report-cc", "sm_52"}, {program, with_kernels, plain}).out, "9 5 ");
  EXPECT_EQ(run_through_shim({"--report-cc", "sm_52"}, {program, plain, with_kernels}).out, "5 9 ");
}

TEST_F(HostState, AReportThatCannotBeWrittenIsAFailure) {
  const Outcome outcome =
      run_program({"sh", "-c", "\"$0\" gpus --gpu 86 --json >/dev/full", shimcheck_program()});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write the report"));
}

}  // namespace
}  // namespace cudnn_shim::test
