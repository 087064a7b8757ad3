#include "shim/cudnn/kernels/kernels.h"

#include <fstream>

#include "capability/search/process.h"
#include "shim/core/front/device.h"
#include "shim/core/front/host.h"
#include "shim/core/front/timing.h"
#include "shim/cudnn/kernels/compiler.h"
#include "shim/cudnn/kernels/nvrtc_search.h"
#include "support/log.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"
#include "support/trust.h"

namespace cudnn_shim::kernels {
namespace {

// CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.
constexpr int kMostSharedMemory = 8;

bool is_hopper() {
  return current_capability() == Version{9, 0} &&
         settings().kernels != KernelSetting::kForcedPortable;
}

// A cached file is the code and then its hash, so that a damaged one reads as absent.
std::string with_hash(const std::string& code) {
  const std::uint64_t hash = fnv_hash(code);
  return code + std::string(reinterpret_cast<const char*>(&hash), sizeof(hash));
}

bool is_cached_and_trusted(const Path& file) {
  if (access(file.c_str(), R_OK) != 0) return false;
  const std::string objection =
      Trust({.code = this_process().loaded, .named = settings().trust}).objection(file);
  if (!objection.empty())
    log::say_once(log::Level::kWarn, "a cached kernel is compiled anew, because ", objection);
  return objection.empty();
}

std::string machine_code_of(const Variant& variant) {
  constexpr size_t kLargest = 1U << 20U;
  const std::string source = source_of(variant);
  const std::string architecture = architecture_of(current_capability(), is_hopper());
  int driver = 0;
  loaded_driver().cuDriverGetVersion(&driver);
  const Path folder = cache_folder(Environment::current());
  const Path file =
      folder / "kernels" / concat(architecture, "-", driver / 1000, "-", fnv_hash(source));
  std::string code(!folder.empty() && is_cached_and_trusted(file) ? kLargest : 0, '\0');
  code.resize(std::ifstream(file).read(code.data(), std::ssize(code)).gcount());
  if (code.size() > 8 && code == with_hash(code.substr(0, code.size() - 8))) return code;

  const std::vector<Path> compilers = installed_nvrtcs(driver / 1000);
  if (!are_forced() && !compilers.empty()) announce_tuning();
  code = with_hash(compile_with_first_able(compilers, source, architecture));
  if (!folder.empty()) replace_file(file, code);
  return code;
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
      const int result = loaded_driver().cuModuleLoadData(&module, machine_code_of(variant).data());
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
