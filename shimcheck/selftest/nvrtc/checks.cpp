#include "shimcheck/selftest/checks.h"

#include <stdexcept>

#include "generated/nvrtc/client.h"
#include "support/text.h"

namespace cudnn_shim::nvrtc {
namespace {

using namespace shimcheck;

constexpr const char* kSquaring =
    R"(extern "C" __global__ void square(float* all) { all[threadIdx.x] *= all[threadIdx.x]; })";

constexpr const char* kTuring = "--gpu-architecture=compute_75";

// NVRTC 13 may serve a program for CUDA 12 from Turing on, but only if that names its target.
bool must_name_target(const Functions& nvrtc, const Driver& driver) {
  Version release;
  Version capability;
  int gpu = 0;
  nvrtc.Version(&release.major, &release.minor);
  driver.cuCtxGetDevice(&gpu);
  driver.cuDeviceGetAttribute(&capability.major, device_attribute::kCapabilityMajor, gpu);
  driver.cuDeviceGetAttribute(&capability.minor, device_attribute::kCapabilityMinor, gpu);
  return release.major >= 12 && capability >= Version{7, 5};
}

double compile_and_launch(const OpenedLibrary& library, Device& device) {
  constexpr int kCount = 256;
  const Functions nvrtc(library);
  const auto check = [](Status status) {
    if (status != Status::kSuccess)
      throw std::runtime_error(concat("compiling returned ", status_name(status)));
  };
  Program program = nullptr;
  size_t size = 0;
  check(nvrtc.CreateProgram(&program, kSquaring, "square.cu", 0, nullptr, nullptr));
  const char* target = must_name_target(nvrtc, device.driver()) ? kTuring : nullptr;
  check(nvrtc.CompileProgram(program, target != nullptr ? 1 : 0, &target));
  check(nvrtc.GetPTXSize(program, &size));
  std::string ptx(size, '\0');
  check(nvrtc.GetPTX(program, ptx.data()));

  DeviceArray numbers = device.random({kCount});
  const Driver& driver = device.driver();
  void* module = nullptr;
  void* kernel = nullptr;
  void* arguments[] = {static_cast<void*>(&numbers.data)};
  if (driver.cuModuleLoadData(&module, ptx.c_str()) != 0 ||
      driver.cuModuleGetFunction(&kernel, module, "square") != 0 ||
      driver.cuLaunchKernel(kernel, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments, nullptr) != 0)
    throw std::runtime_error("the driver does not run the code that it wrote");
  for (double& number : numbers.values.values) number *= number;
  return relative_error(device.read(numbers), numbers.values);
}

constexpr Check kChecks[] = {{"a kernel from source", 0, compile_and_launch}};

}  // namespace

std::span<const shimcheck::Check> checks() { return kChecks; }

}  // namespace cudnn_shim::nvrtc
