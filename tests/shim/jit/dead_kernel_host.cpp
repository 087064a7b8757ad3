// dead_kernel_host RUNTIME STEP...: a program with one module that runs anywhere, and one for a GPU
// that no driver knows any more. As real hosts do, it goes on whatever a launch returns.
// Without a RUNTIME it does itself what the runtimes do from CUDA 11.3 on.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <map>

#include "code/fat_binary.h"
#include "tests/harness/gpu_code.h"

namespace cudnn_shim::test {
namespace {

[[gnu::section(".nvFatBinSegment"),
  gnu::used]] constinit ::cudnn_shim::fat_binary::Wrapper wrappers[2];

#ifdef HAS_ROOM
// A test writes the second module in here.
[[gnu::section(".nv_fatbin"), gnu::used]] constinit char room[5U << 20U] = {1};
constinit const char* second_module = room;
#else
constinit const char* second_module = nullptr;
#endif

template <class Result = int, class... Arguments>
Result call(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

// By the step that uses each. Only the first is in the module that runs.
const std::map<std::string, const char*> kKernels{{"live", "live"},
                                                  {"dead", "_Z6trainsv"},
                                                  {"ask", "_Z5askedv"},
                                                  {"ask-cub", "_ZN3cub11EmptyKernelIvEEvv"}};

int print_capability(void* get_attribute) {
  std::array<int, 2> numbers{};
  for (const int i : {0, 1}) call(get_attribute, &numbers[i], 75 + i, 0);
  return std::printf("%d.%d\n", numbers[0], numbers[1]);
}

int through_runtime(void* runtime, const std::string& step) {
  static const bool is_registered = [runtime] {
    for (auto& wrapper : wrappers) {
      void* binary = call<void*>(dlsym(runtime, "__cudaRegisterFatBinary"), &wrapper);
      for (const auto& [use, name] : kKernels) {
        if ((use == "live") == (&wrapper == wrappers))
          call(dlsym(runtime, "__cudaRegisterFunction"), binary, name, name, name, -1, nullptr,
               nullptr, nullptr, nullptr, nullptr);
      }
      static int variable = 0;
      if (&wrapper != wrappers)
        call(dlsym(runtime, "__cudaRegisterVar"), binary, &variable, "v", "v", 0, sizeof(int), 0,
             0);
      if (void* end = dlsym(runtime, "__cudaRegisterFatBinaryEnd")) call(end, binary);
    }
    return true;
  }();
  char attributes[1024];
  if (step == "capability") return print_capability(dlsym(runtime, "cudaDeviceGetAttribute"));
  if (is_registered && step.starts_with("ask"))
    return call(dlsym(runtime, "cudaFuncGetAttributes"), attributes, kKernels.at(step));
  const int status = call(dlsym(runtime, "cudaLaunchKernel"), kKernels.at(step), Extent(), Extent(),
                          attributes, size_t{0}, nullptr);
  return status != 0 ? status : call(dlsym(runtime, "cudaDeviceSynchronize"));
}

int through_driver(const std::string& step) {
  void* look_up = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL), "cuGetProcAddress_v2");
  const auto driver = [look_up](const char* name) {
    void* function = nullptr;
    call(look_up, name, &function, 12000, std::uint64_t{0}, nullptr);
    return function;
  };
  void* module = nullptr;
  void* kernel = nullptr;
  int value = 0;
  call(driver("cuInit"), 0);
  if (step == "capability") return print_capability(driver("cuDeviceGetAttribute"));
  if (step == "load-copy") {
    if (call(driver("cuModuleLoadData"), &module, std::string(second_module, 1U << 15U).data()) !=
        0)
      return 1;
    call(driver("cuModuleGetFunction"), &kernel, module, kKernels.at("dead"));
    // No hook sees this call, so the handle must be the driver's.
    return call(dlsym(RTLD_DEFAULT, "cuFuncGetAttribute"), &value, 0, kernel);
  }
  if (step == "unknown") {
    // A function that was never registered, at an odd address, as unoptimized code may be.
    alignas(8) static const std::array<std::uint8_t, 64> kCode{0x55, 0x48, 0x89, 0xe5, 0xc3};
    return call(driver("cuFuncGetAttribute"), &value, 0, &kCode[1]);
  }
  call(driver("cuModuleLoadData"), &module, wrappers[step == "live" ? 0 : 1].module);
  if (const int status = call(driver("cuModuleGetFunction"), &kernel, module, kKernels.at(step)))
    return status;
  return step.starts_with("ask") ? call(driver("cuFuncGetAttribute"), &value, 0, kernel)
                                 : call(driver("cuLaunchKernel"), kernel, 1, 1, 1, 1, 1, 1, 0,
                                        nullptr, nullptr, nullptr);
}

}  // namespace
}  // namespace cudnn_shim::test

int main(int argc, char** argv) {
  using namespace cudnn_shim::test;
  // They last until the runtime has ended.
  static const auto* const modules =
      new std::vector{fat_binary(ptx_image(kPtxHeader + ".visible .entry live() { ret; }\n")),
                      fat_binary(machine_code_image("", 35))};
  for (const int i : {0, 1}) wrappers[i].module = (*modules)[i].data();
  if (second_module != nullptr) wrappers[1].module = second_module;
  void* runtime = *argv[1] != '\0' ? dlopen(argv[1], RTLD_NOW) : nullptr;
  for (int i = 2; i < argc; ++i) {
    const int status =
        runtime != nullptr ? through_runtime(runtime, argv[i]) : through_driver(argv[i]);
    if (std::string_view(argv[i]) != "capability")
      std::printf("%s %s\n", argv[i], status == 0 ? "works" : "fails");
  }
}
