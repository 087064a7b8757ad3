#include "shim/jit/retargeting.h"

#include <set>

#include "code/ptx/marks.h"
#include "code/walker.h"
#include "shim/jit/deferred_module.h"

namespace cudnn_shim::jit {
namespace {

// The program may free its own.
struct OwnCopy {
  explicit OwnCopy(const char* code) : module(copy_if_marked(code)) {}

  const std::string module;
  const fat_binary::Wrapper wrapper{.module = module.data()};
};

// The driver knows which of them the GPU can take.
bool load_whole(const OwnCopy& copy, const std::function<int(const char*)>& load) {
  std::set<Version, std::greater<>> targets;
  const Module module = module_at(copy.module.data()).value_or(Module());
  for (const DeviceImage& image : module.images) targets.insert(image.architecture);
  for (const Version target : targets) {
    const auto code = EmbeddedCode::of_marked_image(&copy.wrapper, target);
    if (code && load(EmbeddedCode::Rewritten(*code, code->texts()).wrapper()->module) == 0)
      return true;
  }
  return false;
}

}  // namespace

bool load_retargeted(ModuleHandle* module, const char* code, const void* caller,
                     const std::function<int(const char*)>& load) {
  const auto copy = std::make_shared<const OwnCopy>(code);
  if (copy->module.empty()) return false;
  try {
    if (load_whole(*copy, load)) return true;
    auto for_gpu = EmbeddedCode::retargeted(&copy->wrapper, current_capability());
    const ptx::KernelCount kernels =
        for_gpu ? ptx::count_kernels(for_gpu->texts().front()) : ptx::KernelCount();
    // With a failure of another cause, or nothing to serve, the program may have another way.
    if (kernels.special == 0 || kernels.special == kernels.all) return false;
    auto held = std::make_unique<DeferredModule>(caller, std::move(*for_gpu), copy);
    held->gives_real_handles = true;
    *module = handle_of<ModuleHandle>(static_cast<HeldModule*>(held.release()));
    return true;
  } catch (const ptx::NotUnderstood&) {
    return false;
  }
}

}  // namespace cudnn_shim::jit
