// The gate on a GPU. The native kernel is its source's PTX, compiled for that GPU.
#include "support/text.h"
#include "tests/lift/gate.h"
#include "tests/lift/gpu_module.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

Runner load_onto_gpu(const std::string& ptx, const lift::Variables* variables) {
  const auto module = std::make_shared<GpuModule>(ptx, variables);
  return [module](const std::string& name, const Trial& trial) {
    static const GpuMemory& inputs = *new GpuMemory(trial.inputs.size());
    static const GpuMemory& outputs = *new GpuMemory(trial.outputs.size());
    inputs.write(trial.inputs);
    outputs.write(trial.outputs);
    std::vector<std::string> parameters = trial.parameters(inputs.address(), outputs.address());
    std::vector<void*> pointers;
    pointers.reserve(parameters.size());
    for (std::string& parameter : parameters) pointers.push_back(parameter.data());
    testing::internal::CaptureStdout();
    succeed(started_driver().cuLaunchKernel(module->kernel(name), Trial::kBlocks, 1, 1,
                                            Trial::kThreads, 1, 1, Trial::kDynamicSharedBytes,
                                            nullptr, pointers.data(), nullptr),
            "launching");
    const std::string results = outputs.read(trial.outputs.size());
    std::string printed = testing::internal::GetCapturedStdout();
    std::ranges::sort(printed);  // the threads print in any order
    return results + printed;
  };
}

class GpuLiftGate : public GpuTest, public testing::WithParamInterface<Build> {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() &&
        (decoder_for_tests().empty() || real_cudnn_folder(GetParam().toolkit).empty()))
      GTEST_SKIP() << "needs nvdisasm and NVRTC: run packaging/install-real-cudnn.sh";
  }

  static void expect_same_bits(const std::string& source) {
    on_gpu({}, [&source] {
      EXPECT_EQ(failures_of(CompiledKernels(GetParam(), source), load_onto_gpu), "");
    });
  }
};
INSTANTIATE_TEST_SUITE_P(From, GpuLiftGate, testing::ValuesIn(builds_to_try()),
                         testing::PrintToStringParamName());

TEST_P(GpuLiftGate, KeepsEachInstruction) {
  expect_same_bits(instruction_kernels(GetParam().architecture));
}

TEST_P(GpuLiftGate, KeepsEachFeature) { expect_same_bits(feature_kernels()); }

TEST_P(GpuLiftGate, KeepsRandomPrograms) {
  on_gpu({}, [] {
    std::vector<std::string> failures;
    for (const std::string& source : random_modules(GetParam())) {
      for (std::string& line :
           split(failures_of(CompiledKernels(GetParam(), source), load_onto_gpu), "\n"))
        failures.push_back(std::move(line));
    }
    // A refusal is no wrong result, but it must be rare.
    EXPECT_THAT(failures, testing::Each(HasSubstr("lanes cannot be established")));
    EXPECT_LE(100 * failures.size(), scale_from("TEST_LIFT_PROGRAMS", 0));
  });
}

TEST_P(GpuLiftGate, FailsForEachPlantedFault) {
  if (GetParam().architecture != 86 || GetParam().toolkit != "cuda11") GTEST_SKIP() << "runs once";
  on_gpu({}, [] {
    EXPECT_THAT(planted_faults_that_pass(load_onto_gpu, Races::kMayHide), testing::IsEmpty());
  });
}

}  // namespace
}  // namespace cudnn_shim::test
