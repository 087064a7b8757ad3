#include "shim/jit/roaming_module.h"

#include "shim/jit/deferred_module.h"
#include "shim/jit/lifted_module.h"

namespace cudnn_shim::jit {

HeldModule& RoamingModule::here() {
  driver_with_context();
  Context context = current_context();
  {
    const std::lock_guard lock(mutex_);
    if (modules_.contains(context)) return *modules_[context];
  }
  std::unique_ptr<HeldModule> made;
  auto ptx = EmbeddedCode::needing_compilation(&code_, current_capability());
  if (!ptx) ptx = EmbeddedCode::retargeted(&code_, current_capability());
  if (ptx && code_.objects == nullptr) {
    made = std::make_unique<DeferredModule>(code_.module, std::move(*ptx));
  } else {
    made = LiftedModule::of(code_.module, true, code_.module);
  }
  if (made == nullptr) throw DriverError(driver_result::kNoCodeForGpu);
  at_end_of_context(this, [](Context ended, void* self, void* /*unused*/) {
    for (const auto& module : static_cast<RoamingModule*>(self)->take_out(ended)) module->abandon();
  });
  const std::lock_guard lock(mutex_);
  return *modules_.try_emplace(context, std::move(made)).first->second;
}

void* RoamingModule::load(HeldKernel& kernel) {
  HeldModule& module = here();
  HeldKernel& local = module.kernel(kernel.name);
  local.handed_out = &kernel;
  void* function = module.load(local);
  Context context = current_context();
  const std::lock_guard lock(mutex_);
  if (kernel.function_in(context) == nullptr)
    kernel.in_contexts = new HeldKernel::InOneContext{context, function, kernel.in_contexts};
  return function;
}

std::vector<std::unique_ptr<HeldModule>> RoamingModule::take_out(Context context) {
  const auto is_meant = [context](Context each) { return context == nullptr || each == context; };
  const std::lock_guard lock(mutex_);
  for (auto& [name, kernel] : kernels_) {
    for (auto* each = kernel.in_contexts.load(); each != nullptr; each = each->next) {
      if (is_meant(each->context)) each->context = nullptr;
    }
  }
  std::vector<std::unique_ptr<HeldModule>> taken;
  for (auto& [each, module] : modules_) {
    if (is_meant(each)) taken.push_back(std::move(module));
  }
  std::erase_if(modules_, [](const auto& entry) { return entry.second == nullptr; });
  return taken;
}

}  // namespace cudnn_shim::jit
