// The gate in the emulator. gpu_test.cpp has it on a GPU.
#include "tests/lift/gate.h"

#include "support/text.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

class LiftGate : public LiftTest, public testing::WithParamInterface<Build> {
 protected:
  static std::string failures_in(const std::string& source, const Build& build = GetParam()) {
    return failures_of(CompiledKernels(build, source), load_into_emulator);
  }
};
INSTANTIATE_TEST_SUITE_P(From, LiftGate, testing::ValuesIn(builds_to_try()),
                         testing::PrintToStringParamName());

TEST_P(LiftGate, KeepsEachInstruction) {
  EXPECT_EQ(failures_in(instruction_kernels(GetParam().architecture)), "");
}

TEST_P(LiftGate, KeepsEachFeature) {
  EXPECT_EQ(failures_in(feature_kernels() + modelled_kernels()), "");
}

// These make the compiler spill, keep its calls apart, or leave everything as it is.
TEST_P(LiftGate, KeepsEachFeatureUnderOtherOptions) {
  const std::vector<std::string> options{"-maxrregcount=24", "-rdc=true", "-Xptxas=-O0",
                                         "-Xptxas=-O1", "-ftz=true"};
  for (std::size_t i = 0; i < options.size(); ++i) {
    Build build = GetParam();
    if (scale_from("TEST_LIFT_ALL", 0) == 0 &&
        build.architecture != builds_to_try()[i].architecture)
      continue;
    // The linker is older than that compiler.
    if (options[i] == "-rdc=true" && build.toolkit == "9.19.0") continue;
    build.options = {options[i]};
    EXPECT_EQ(failures_in(feature_kernels(), build), "") << options[i];
  }
}

TEST_P(LiftGate, KeepsRandomPrograms) {
  constexpr int kInModule = 20;
  const int count = scale_from("TEST_LIFT_PROGRAMS", 8);
  const std::uint64_t first = fnv_hash(testing::PrintToString(GetParam())) % 1000 * 100'000;
  for (int done = 0; done < count;) {
    std::string source;
    for (int i = 0; i < kInModule && done < count; ++i) source += random_kernel(first + done++);
    EXPECT_EQ(failures_in(source), "");
  }
}

}  // namespace
}  // namespace cudnn_shim::test
