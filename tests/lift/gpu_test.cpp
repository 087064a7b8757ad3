// The gate on a GPU. The native kernel is its source's PTX, compiled for that GPU.
#include "support/text.h"
#include "tests/lift/gate.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

void succeed(int result, const char* doing) {
  if (result != 0) throw std::runtime_error(concat("CUDA error ", result, " in ", doing));
}

// All that it allocates lasts as long as the child process.
Runner load_onto_gpu(const std::string& ptx, const lift::Variables* variables) {
  static const Driver driver = start_driver();
  static const auto upload = [](const std::function<std::string(std::uint64_t)>& bytes_at) {
    void* memory = nullptr;
    succeed(driver.cuMemAlloc_v2(&memory, bytes_at(0).size()), "allocating");
    const auto address = reinterpret_cast<std::uint64_t>(memory);
    const std::string bytes = bytes_at(address);
    succeed(driver.cuMemcpyHtoD_v2(memory, bytes.data(), bytes.size()), "copying");
    return address;
  };
  void* module = nullptr;
  succeed(driver.cuModuleLoadData(&module, ptx.c_str()), "loading");
  if (void* pointer = nullptr;
      variables != nullptr &&
      driver.cuModuleGetGlobal_v2(&pointer, nullptr, module,
                                  std::string(lift::kVariablesPointer).c_str()) == 0) {
    const std::uint64_t address =
        upload([variables](std::uint64_t place) { return variables_at(*variables, place); });
    succeed(driver.cuMemcpyHtoD_v2(pointer, &address, sizeof(address)), "copying");
  }
  return [module](const std::string& name, const Trial& trial) {
    const std::uint64_t outputs = upload([&trial](std::uint64_t) { return trial.outputs; });
    std::vector<std::string> parameters =
        trial.parameters(upload([&trial](std::uint64_t) { return trial.inputs; }), outputs);
    std::vector<void*> pointers;
    pointers.reserve(parameters.size());
    for (std::string& parameter : parameters) pointers.push_back(parameter.data());
    void* kernel = nullptr;
    succeed(driver.cuModuleGetFunction(&kernel, module, name.c_str()), "finding the kernel");
    succeed(driver.cuLaunchKernel(kernel, Trial::kBlocks, 1, 1, Trial::kThreads, 1, 1,
                                  Trial::kDynamicSharedBytes, nullptr, pointers.data(), nullptr),
            "launching");
    std::string results = trial.outputs;
    succeed(
        driver.cuMemcpyDtoH_v2(results.data(), reinterpret_cast<void*>(outputs), results.size()),
        "running");
    return results;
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
  for (const std::string& source : random_modules(GetParam())) expect_same_bits(source);
}

}  // namespace
}  // namespace cudnn_shim::test
