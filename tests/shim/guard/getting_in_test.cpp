// Every way in which a program can ask for a library. The fakes give version 0, and the shims their
// own.
#include "capability/search/process.h"
#include "support/text.h"
#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

Outcome open(std::vector<std::string> libraries_and_functions,
             const std::vector<std::string>& flags = {}, const Variables& variables = {}) {
  libraries_and_functions.insert(libraries_and_functions.begin(), host_file("opening_host"));
  return run_through_shim(flags, libraries_and_functions, variables);
}

TEST(GettingIn, ByEveryKindOfLink) {
  for (const char* host : {"linked_host", "runpath_host", "bereft_host", "hashed_host"}) {
    EXPECT_THAT(run_program({host_file(host)}).out, testing::Not(StartsWith("version 7605")))
        << host;
    EXPECT_THAT(run_through_shim({}, {host_file(host)}).out,
                StartsWith("version 7605\ndescriptor CUDNN_STATUS_SUCCESS\n"))
        << host;
  }
}

TEST(GettingIn, ByEveryKindOfDlopen) {
  const ScratchFolder scratch;
  fs::create_symlink(fake_cudnn_folder(7) / "libcudnn.so.7", scratch.path() / "libcudnn.so");
  const Variables with_link = {
      {"LD_LIBRARY_PATH", concat(scratch.path(), ":", fake_driver_folder())}};
  for (const Path& name :
       {Path("libcudnn.so.7"), Path("libcudnn.so"), scratch.path() / "libcudnn.so",
        fake_cudnn_folder(7) / "libcudnn.so.7", Path("libcudnn-463fd6d5.so.7.6.5")}) {
    EXPECT_THAT(run_program({host_file("opening_host"), name, "cudnnGetVersion"}, with_link).out,
                StartsWith("0 from"))
        << name;
    const Outcome outcome = open({name, "cudnnGetVersion"}, {}, with_link);
    EXPECT_EQ(outcome.out + outcome.err, concat("7605 from ", shim_library(7), "\n")) << name;
  }
}

TEST(GettingIn, StillEndsAtTheProgramsOwnLibraryWhereThatIsHealthy) {
  const Outcome outcome =
      open({fake_cublas_folder(100) / "libcublas.so.10.0", "cublasInit"}, {"--log", "info"});
  EXPECT_THAT(outcome.err,
              HasSubstr(concat("pass through to 10.0.0 at ", fake_cublas_folder(100))));
}

TEST(GettingIn, ByAPlainNameThatTheUserExplains) {
  EXPECT_THAT(open({"/nowhere/libcudnn.so", "cudnnGetVersion"}).err, HasSubstr("--generation N"));
  EXPECT_THAT(open({"libcudnn.so", "cudnnGetVersion"}, {"--generation", "3"}).out,
              StartsWith("3007 from"));
}

TEST(GettingIn, ByAPluginWithAnRpathToItsOwnCopies) {
  const std::vector<std::string> calls = {"libold_plugin.so", "cudnn_version",
                                          "libold_plugin.so", "cublas_version",
                                          "libold_plugin.so", "make_descriptor"};
  EXPECT_THAT(open(calls).out, testing::MatchesRegex("7605 .*\n10000 .*\n0 .*\n"));
  EXPECT_THAT(open({"libwheel_plugin.so", "cudnn_version"}).out, StartsWith("7605 "));
}

TEST(GettingIn, ByAPluginOfAProgramThatAScriptStarts) {
  EXPECT_THAT(run_through_shim({}, {"sh", "-c", "\"$0\" libold_plugin.so cudnn_version",
                                    host_file("opening_host")})
                  .out,
              StartsWith("7605 "));
}

TEST(GettingIn, ReplacesANewCublasOnlyWhereItIsMissingOrDoesNotFit) {
  const std::vector<std::string> call = {"libwheel_plugin.so", "cublas_version"};
  EXPECT_THAT(open(call).out, StartsWith("0 "));
  EXPECT_THAT(open(call, {}, {{"FAKE_CUDA_GPUS", "12.0"}}).out, testing::ContainsRegex("^12...."));
  EXPECT_THAT(open({"/nowhere/libcublasLt.so.11", "cublasLtGetVersion"}).out,
              StartsWith("111103 "));
}

TEST(GettingIn, LeavesEveryOtherDlopenAndDlsymAlone) {
  const std::vector<std::vector<std::string>> calls = {
      {"libno_kernels.so", "fake_cuda_initialized"},  // found only through the caller's RUNPATH
      {"libabsent.so", "f"},
      {"libcudnn_helpers.so.7", "f"},
      {"libm.so.6", "absent"},
      {fake_cudnn_folder(9) / "libcudnn.so.9", "cudnnGetVersion"}};
  for (const auto& call : calls) {
    const Outcome plain = run_program({host_file("opening_host"), call[0], call[1]},
                                      {{"LD_LIBRARY_PATH", fake_driver_folder()}});
    const Outcome hooked = open(call, {"--report-cc", "5.2"});
    EXPECT_EQ(hooked.out + hooked.err, plain.out);
    EXPECT_EQ(hooked.status, plain.status);
  }
}

// The system's own, made to lack a version that the fake cuDNN 9 needs and the program does not.
Path old_libstdcxx_in(const Path& folder) {
  Path copy = folder / "libstdc++.so.6";
  fs::copy(this_process().loaded_as("libstdc++.so.6"), copy);
  remove_symbol_version(copy, "CXXABI_1.3.9");
  return copy;
}

TEST(OldLibstdcxx, IsOverriddenByRunEvenWhenOnlyTheLauncherKnowsOfIt) {
  const ScratchFolder root;
  old_libstdcxx_in(root.make("sys/os/glnxa64"));
  const Path launcher = root.make("bin") / "launcher";
  write_file(launcher, concat("#!/bin/sh\nLD_LIBRARY_PATH=", root.path(),
                              "/sys/os/glnxa64:$LD_LIBRARY_PATH exec ", host_file("opening_host"),
                              " libold_plugin.so make_descriptor\n"));
  fs::permissions(launcher, fs::perms::owner_all);
  const Outcome outcome = run_through_shim({}, {launcher});
  EXPECT_THAT(outcome.out, StartsWith("0 from"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(run_through_shim({}, {"sh", "-c", "exec " + launcher.string()}).err, "");
  // Without run, the same launcher shows what that prevented.
  EXPECT_THAT(run_program({launcher}, {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)},
                                       {"LD_PRELOAD",
                                        concat(shim_library(7), ":", shim_library(of_cublas(100)))},
                                       {"LD_LIBRARY_PATH", fake_driver_folder()}})
                  .err,
              HasSubstr("put a newer libstdc++.so.6 in LD_PRELOAD"));
}

}  // namespace
}  // namespace cudnn_shim::test
