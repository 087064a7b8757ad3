#include "shim/kernels/kernels.h"

#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "shim/kernels/machine_code.h"
#include "support/log.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::kernels {
namespace {

// CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.
constexpr int kMostSharedMemory = 8;

bool is_hopper() {
  return current_capability() == Version{9, 0} &&
         settings().kernels != KernelSetting::kForcedPortable;
}

void say_unavailable(const std::string& why) {
  log::say_once(are_forced() ? log::Level::kError : log::Level::kWarn,
                "the shim's own kernels cannot be used: ", why);
}

}  // namespace

bool are_forced() { return settings().kernels >= KernelSetting::kForced; }

std::optional<Plan> plan_here(const Shape& shape) {
  if (settings().kernels == KernelSetting::kOff || current_capability().major < 8)
    return std::nullopt;
  int multiprocessors = 0;
  check_driver(loaded_driver().cuDeviceGetAttribute(
      &multiprocessors, device_attribute::kMultiprocessors, current_device()));
  return Plan::of(shape, {is_hopper(), multiprocessors});
}

void* module_of(const Variant& variant) {
  static constinit OnceMap<std::pair<uint64_t, Variant>, void*> modules;
  uint64_t context = 0;
  // Without that number, a module that a reset has destroyed could not be told from a live one.
  if (loaded_driver().cuCtxGetId(nullptr, &context) != driver_result::kSuccess) {
    say_unavailable("they need a driver for CUDA 12");
    return nullptr;
  }
  return modules.get({context, variant}, [&variant] {
    const PostponedCancellation postponed;
    void* module = nullptr;
    try {
      const int result =
          loaded_driver().cuModuleLoadData(&module, machine_code_of(variant, is_hopper()).data());
      require(result != driver_result::kOutOfMemory, Fault::kOutOfMemory);
      if (result != driver_result::kSuccess)
        say_unavailable(concat("the driver refuses them with error ", result));
    } catch (const std::runtime_error& problem) {
      say_unavailable(problem.what());
    }
    return module;
  });
}

std::optional<Kernels> Kernels::of(const Plan& plan) {
  void* module = module_of(plan.variant);
  require(module != nullptr || !are_forced(), Fault::kNotSupported);
  return module != nullptr ? std::optional(Kernels(plan, module)) : std::nullopt;
}

Kernels::Kernels(Plan plan, void* module) : plan_(std::move(plan)) {
  for (const Launch& launch : plan_.launches) {
    void*& function = functions_.emplace_back();
    check_driver(loaded_driver().cuModuleGetFunction(&function, module, launch.kernel));
    check_driver(loaded_driver().cuFuncSetAttribute(function, kMostSharedMemory,
                                                    static_cast<int>(launch.shared_bytes)));
  }
}

void Kernels::run(Stream stream, const Data& data, void* workspace) const {
  const Driver& driver = loaded_driver();
  Plan::Arguments arguments = plan_.arguments_for(data, workspace);
  void* address = std::visit([](auto& each) -> void* { return &each; }, arguments);
  if (plan_.cleared_bytes > 0)
    check_driver(driver.cuMemsetD8Async(workspace, 0, plan_.cleared_bytes, stream));
  for (size_t i = 0; i < functions_.size(); ++i) {
    const Launch& launch = plan_.launches[i];
    check_driver(driver.cuLaunchKernel(functions_[i], launch.blocks, 1, 1, launch.threads, 1, 1,
                                       launch.shared_bytes, stream, &address, nullptr));
  }
}

}  // namespace cudnn_shim::kernels
