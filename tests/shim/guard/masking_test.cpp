#include "support/text.h"
#include "symbols/catalogue.h"
#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

using testing::StartsWith;

Outcome ask(const std::string& plugin, const std::string& mask,
            const std::string& gpus = "9.0,9.0") {
  return run_through_shim({"--report-cc", mask},
                          {host_file("opening_host"), plugin, "print_capabilities"},
                          {{"FAKE_CUDA_GPUS", gpus}});
}

auto is_always(const std::string& capability) {
  return StartsWith(join(std::vector(8, capability), " ") + "\n");
}

TEST(Masking, ReachesEveryWayOfAsking) {
  EXPECT_THAT(ask("libno_kernels.so", "off").out, is_always("9.0"));
  const Outcome outcome = ask("libno_kernels.so", "5.2");
  EXPECT_THAT(outcome.out, is_always("5.2"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Masking, NeverRaises) {
  EXPECT_THAT(ask("libno_kernels.so", "7.5", "6.1,6.1").out, is_always("6.1"));
}

TEST(Masking, IsRefusedWhereTheKernelsThatRunAreNewer) {
  EXPECT_THAT(ask("libptx52_kernels.so", "5.2").out, is_always("5.2"));
  EXPECT_THAT(ask("libsm90_kernels.so", "5.2", "8.6,8.6").out, is_always("5.2"));
  const Outcome outcome = ask("libsm90_kernels.so", "5.2");
  EXPECT_THAT(outcome.out, is_always("9.0"));
  EXPECT_EQ(occurrences(outcome.err, "Set CUDNN_SHIM_REPORT_CC to at least 9.0"), 1U);
}

// The plug-ins are opened in turn, and each asks.
class MaskBetweenFiles : public testing::Test {
 protected:
  Path in_package(const std::string& package, const std::string& plugin) const {
    const Path folder = scratch_.make("lib/python3.8/site-packages/" + package);
    std::filesystem::copy(host_file(plugin), folder);
    return folder / plugin;
  }

  static Outcome ask_in_turn(const Path& first, const Path& second) {
    return run_through_shim(
        {"--report-cc", "5.2"},
        {host_file("opening_host"), first, "print_capabilities", second, "print_capabilities"},
        {{"FAKE_CUDA_GPUS", "9.0,9.0"},
         {"LD_LIBRARY_PATH",
          concat(fake_driver_folder(), ":", build_folder() / "tests/fake-runtime")}});
  }

 private:
  ScratchFolder scratch_;
};

// In TensorFlow, the file that asks has no kernels, and hands its answer to one that has.
TEST_F(MaskBetweenFiles, IsRefusedForTheKernelsOfAnotherFile) {
  const Outcome outcome = ask_in_turn("libsm90_kernels.so", "libno_kernels.so");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("5.2")));
  EXPECT_THAT(outcome.err, HasSubstr("libno_kernels.so is shown the true compute capability"));
}

TEST_F(MaskBetweenFiles, StopsTheProgramAtNewerKernelsThatComeLater) {
  const Outcome outcome =
      ask_in_turn(in_package("a", "libno_kernels.so"), in_package("a", "libsm90_kernels.so"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, is_always("5.2"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("9.0")));
  EXPECT_THAT(outcome.err, HasSubstr("Set CUDNN_SHIM_REPORT_CC to at least 9.0"));
}

TEST_F(MaskBetweenFiles, StopsItWithoutTheOtherHooksToo) {
  const Outcome outcome = run_program(
      {"env", "LD_PRELOAD=" + hook_file(kMaskLibrary).string(), host_file("opening_host"),
       "libno_kernels.so", "print_capabilities", "libsm90_kernels.so", "print_capabilities"},
      {{"FAKE_CUDA_GPUS", "9.0,9.0"},
       {"CUDNN_SHIM_REPORT_CC", "5.2"},
       {"LD_LIBRARY_PATH", fake_driver_folder()}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the program is stopped"));
}

TEST_F(MaskBetweenFiles, StopsItWhereAQuirkLoadedTheMask) {
  const Path python = in_package("tensorflow/python", "libptx52_kernels.so").parent_path();
  std::filesystem::rename(python / "libptx52_kernels.so",
                          python / "_pywrap_tensorflow_internal.so");
  std::filesystem::create_directory(python / "../../tensorflow_gpu-1.12.3.dist-info");
  const Outcome outcome = run_through_shim(
      {},
      {host_file("opening_host"), "libc.so.6", "getpid", python / "_pywrap_tensorflow_internal.so",
       "print_capabilities", "libsm90_kernels.so", "print_capabilities"},
      {{"FAKE_CUDA_GPUS", "9.0,9.0"},
       {"LD_LIBRARY_PATH",
        concat(fake_driver_folder(), ":", build_folder() / "tests/fake-runtime")}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the program is stopped"));
}

TEST_F(MaskBetweenFiles, AllowsLaterKernelsThatAreAsOld) {
  const Outcome outcome = ask_in_turn("libno_kernels.so", "libptx52_kernels.so");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(occurrences(outcome.out, "5.2"), 16U);
}

TEST_F(MaskBetweenFiles, TellsSeparatePackagesTheirOwnAnswers) {
  const Path old = in_package("a", "libno_kernels.so");
  const Path later = in_package("b", "libsm90_kernels.so");
  for (const Outcome& outcome : {ask_in_turn(old, later), ask_in_turn(later, old)}) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr(join(std::vector<std::string>(8, "5.2"), " ")));
    EXPECT_THAT(outcome.out, HasSubstr(join(std::vector<std::string>(8, "9.0"), " ")));
  }
}

TEST(Masking, LeavesNvidiasLibrariesAndShimcheckTheTruth) {
  const ScratchFolder scratch;
  std::filesystem::copy(host_file("libno_kernels.so"), scratch.make("hosts") / "libnppc.so.10");
  scratch.make("fake-runtime", build_folder() / "tests/fake-runtime");
  EXPECT_THAT(ask(scratch.path() / "hosts/libnppc.so.10", "5.2").out, is_always("9.0"));
  EXPECT_THAT(run_through_shim({"--report-cc", "5.2"}, {shimcheck_program()}).out,
              HasSubstr("compute capability 9.0"));
}

TEST(Masking, LeavesTheChoiceOfBackendTheTruth) {
  // On a 5.2, this backend would have been usable.
  const Outcome outcome = run_through_shim({"--report-cc", "5.2"}, {host_file("linked_host")},
                                           {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(7)}});
  EXPECT_THAT(outcome.err, HasSubstr("(compute capability 9.0"));
}

TEST(Masking, SaysSoWhenItsLibraryIsNotPreloaded) {
  EXPECT_THAT(
      run_program({"env", "LD_PRELOAD=" + shim_library(7).string(), host_file("linked_host")},
                  {{"CUDNN_SHIM_REPORT_CC", "5.2"}})
          .err,
      HasSubstr(kMaskLibrary));
}

}  // namespace
}  // namespace cudnn_shim::test
