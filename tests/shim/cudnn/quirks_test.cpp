// The quirk that masks a framework which an interpreter imports.
#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

// What such a wheel's library is shown by the calls that it links.
std::string shown_to_tensorflow(const std::string& release, const char* plugin,
                                const Variables& variables = {}) {
  const ScratchFolder scratch;
  const Path packages = make_venv(scratch.path());
  make_text(packages / concat("tensorflow_gpu-", release, ".dist-info/METADATA"), "");
  const Path tensorflow = packages.lexically_relative(scratch.path()) / "tensorflow";
  scratch.make(tensorflow / "fake-runtime", build_folder() / "tests/fake-runtime");
  const Path library = scratch.make(tensorflow / "python") / "_pywrap_tensorflow_internal.so";
  std::filesystem::copy(host_file(plugin), library);
  // Another call comes first, since the launcher looks at the first arguments.
  const Outcome outcome = run_through_shim(
      {}, {scratch.path() / "bin/python", "libc.so.6", "getpid", library, "print_capabilities"},
      variables);
  const std::vector<std::string> answers = split(split(outcome.out, "\n").at(1), " ");
  return outcome.err +
         join(std::vector{answers.at(0), answers.at(2), answers.at(5), answers.at(6)}, " ");
}

TEST(TensorflowQuirk, MasksTheWheelThatHasOnlyOldPtx) {
  const Variables two = {{"FAKE_CUDA_GPUS", "9.0,9.0"}};
  EXPECT_EQ(shown_to_tensorflow("1.12.3", "libptx52_kernels.so", two), "5.2 5.2 5.2 5.2");
}

TEST(TensorflowQuirk, LeavesOtherReleasesNewerKernelsAndTheUsersChoiceAlone) {
  Variables variables = {{"FAKE_CUDA_GPUS", "9.0,9.0"}};
  for (const char* release : {"1.3.0", "1.12.0", "1.15.5"})
    EXPECT_EQ(shown_to_tensorflow(release, "libptx52_kernels.so", variables), "9.0 9.0 9.0 9.0");
  EXPECT_EQ(shown_to_tensorflow("1.12.3", "libsm90_kernels.so", variables), "9.0 9.0 9.0 9.0");
  variables["CUDNN_SHIM_REPORT_CC"] = "off";
  EXPECT_EQ(shown_to_tensorflow("1.12.3", "libptx52_kernels.so", variables), "9.0 9.0 9.0 9.0");
}

}  // namespace
}  // namespace cudnn_shim::test
