#include "shim/kernels/kernels.h"

#include <algorithm>

#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "support/log.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::kernels {
namespace {

// CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.
constexpr int kMostSharedMemory = 8;
// CU_JIT_SPLIT_COMPILE.
constexpr int kCompilingThreads = 34;

bool is_hopper() {
  return current_capability() == Version{9, 0} &&
         settings().kernels != KernelSetting::kForcedPortable;
}

// Someone who has not asked for them need not hear of it.
void say_unavailable(const std::string& why) {
  log::say_once(are_forced()      ? log::Level::kError
                : settings().fast ? log::Level::kWarn
                                  : log::Level::kInfo,
                "the shim's own kernels cannot be used: ", why);
}

// What a network needs on a Hopper.
std::vector<Variant> usual_variants() {
  using enum Variant::Kind;
  return {{kGather, 128, true},
          {kGather, 128, true, 1, true},
          {kGather, 64, true},
          {kFilterGradient, 128, true},
          {kFilterGradient, 64, true, 3},
          {kWeights},
          {kFilterGradient, 128, true, 1, true},
          {kFilterGradient, 64, true, 3, true},
          variant_in_double(kGather),
          variant_in_double(kFilterGradient),
          {kBands},
          {kFilterHelpers}};
}

void* compiled(const std::vector<Variant>& variants) {
  const PostponedCancellation postponed;
  const OutsideCapture outside_capture;
  int option = kCompilingThreads;
  auto* threads = reinterpret_cast<void*>(variants.size());
  void* module = nullptr;
  const int result = loaded_driver().cuModuleLoadDataEx(
      &module, ptx_of(variants).c_str(), variants.size() > 1 ? 1 : 0, &option, &threads);
  require(result != driver_result::kOutOfMemory, Fault::kOutOfMemory);
  if (result == driver_result::kSuccess) return module;
  say_unavailable(concat("the driver does not compile them (error ", result,
                         "); check that CUDA_DISABLE_PTX_JIT is not set"));
  return nullptr;
}

}  // namespace

bool are_forced() { return settings().kernels >= KernelSetting::kForced; }

// The H20 has a seventh of the others' Tensor Core power. It and the H800 have next to none in
// double.
bool are_proven_here(Arithmetic arithmetic) {
  if (!is_hopper()) return false;
  std::array<char, 96> name{};
  check_driver(loaded_driver().cuDeviceGetName(name.data(), name.size() - 1, current_device()));
  return std::ranges::none_of(split(name.data(), " -"), [arithmetic](const auto& word) {
    return word == "H20" || (word == "H800" && arithmetic == Arithmetic::kDoubles);
  });
}

std::optional<Plan> plan_here(Shape shape, const Room& room) {
  if (settings().kernels == KernelSetting::kOff || current_capability().major < 8)
    return std::nullopt;
  if (settings().kernels == KernelSetting::kForcedDouble && is_hopper())
    shape.arithmetic = Arithmetic::kDoubles;
  int multiprocessors = 0;
  check_driver(loaded_driver().cuDeviceGetAttribute(
      &multiprocessors, device_attribute::kMultiprocessors, current_device()));
  return Plan::of(shape, {is_hopper(), multiprocessors}, room);
}

void* function_of(const Variant& variant, const char* kernel) {
  static constinit OnceMap<std::pair<uint64_t, std::vector<Variant>>, void*> modules;
  int driver = 0;
  loaded_driver().cuDriverGetVersion(&driver);
  // Before that, a module that a reset has destroyed cannot be told from a live one.
  if (driver < 12000) {
    say_unavailable("they need a driver for CUDA 12");
    return nullptr;
  }
  // From CUDA 13 on, a module's kernels compile side by side, so all take little longer than one.
  std::vector<Variant> variants = usual_variants();
  if (driver < 13000 || !is_hopper() || std::ranges::count(variants, variant) == 0)
    variants = {variant};
  void* module =
      modules.get({current_context_id(), variants}, [&variants] { return compiled(variants); });
  void* function = nullptr;
  if (module != nullptr)
    check_driver(
        loaded_driver().cuModuleGetFunction(&function, module, variant.name_of(kernel).c_str()));
  return function;
}

std::optional<Kernels> Kernels::of(const Plan& plan) {
  Kernels kernels(plan);
  for (const Launch& launch : plan.launches) {
    void* function = kernels.functions_.emplace_back(function_of(launch.variant, launch.kernel));
    require(function != nullptr || !are_forced(), Fault::kNotSupported);
    if (function == nullptr) return std::nullopt;
    // Other plans share the function.
    check_driver(loaded_driver().cuFuncSetAttribute(function, kMostSharedMemory,
                                                    most_shared_bytes(launch.variant.is_hopper)));
  }
  return kernels;
}

void Kernels::run(Stream stream, const Data& data, void* workspace) const {
  const Driver& driver = loaded_driver();
  for (int round = 0; round < plan_.rounds(); ++round) {
    Arguments arguments = plan_.arguments_for(data, round, workspace);
    void* address = &arguments;
    if (plan_.cleared_bytes > 0)
      check_driver(driver.cuMemsetD8Async(workspace, 0, plan_.cleared_bytes, stream));
    for (size_t i = 0; i < functions_.size(); ++i) {
      const Launch& launch = plan_.launches[i];
      check_driver(driver.cuLaunchKernel(functions_[i], launch.blocks, 1, 1, launch.threads, 1, 1,
                                         launch.shared_bytes, stream, &address, nullptr));
    }
  }
}

}  // namespace cudnn_shim::kernels
