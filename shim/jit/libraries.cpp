#include "shim/jit/libraries.h"

#include <algorithm>

#include "capability/gpu/machine.h"
#include "capability/lifting/sources.h"
#include "code/cubin.h"
#include "code/walker.h"
#include "shim/jit/calls.h"
#include "shim/jit/lifter.h"
#include "shim/jit/linked_export.h"
#include "shim/jit/placeholders.h"
#include "shim/jit/roaming_module.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;

// Its placeholder outlives it, but its code need not.
class OwnLibrary final : public RoamingModule {
 public:
  explicit OwnLibrary(std::unique_ptr<const std::string> code)
      : RoamingModule({.module = code->data()}), copy_(std::move(code)) {
    gives_real_handles = true;
  }

  void unload(Context context) override {
    RoamingModule::unload(context);
    if (context == nullptr) copy_.reset();
  }

 private:
  std::unique_ptr<const std::string> copy_;
};

// Null unless it must be lifted, and can be. A runtime's own modules come in wrappers, which are
// neither of the two forms.
const char* stand_in_for(const char* code, const void* caller) {
  std::optional<Module> module = code != nullptr ? module_at(code) : std::nullopt;
  if (code != nullptr && !module) module = cubin_at(code);
  if (!module || is_placeholder(code)) return nullptr;
  const PostponedCancellation postponed;
  static constinit Once<const Machine> machine;
  const std::vector<Gpu>& gpus = machine.get(probe_machine).gpus;
  const auto is_lifted = [&module](const Gpu& gpu) {
    return module->fate_on(gpu.capability) == Fate::kDead &&
           source_to_lift(module->images, gpu.capability) != nullptr;
  };
  if (gpus.empty() || !std::ranges::all_of(gpus, is_lifted) ||
      !serves_the_program(file_containing(caller).filename().native()) || !lifts_kernels() ||
      !has_means_to_lift())
    return nullptr;
  return placeholder_for(
      std::make_unique<OwnLibrary>(std::make_unique<const std::string>(code, module->size)));
}

using LoadLibrary =
    Original<ModuleHandle*, const char*, void*, void*, unsigned, void*, void*, unsigned>;

int load_library_data(LoadLibrary original, ModuleHandle* library, const char* code,
                      void* jit_options, void* jit_values, unsigned jit_count, void* options,
                      void* values, unsigned count) {
  const char* stand_in = stand_in_for(code, original.caller);
  return original(library, stand_in != nullptr ? stand_in : code, jit_options, jit_values,
                  jit_count, options, values, count);
}

int load_library_file(LoadLibrary original, ModuleHandle* library, const char* path,
                      void* jit_options, void* jit_values, unsigned jit_count, void* options,
                      void* values, unsigned count) {
  try {
    const BinaryFile file(path != nullptr ? path : "");
    if (const char* stand_in =
            stand_in_for(file.read_bytes(0, file.size()).c_str(), original.caller))
      return bare_driver().cuLibraryLoadData(reinterpret_cast<void**>(library), stand_in,
                                             jit_options, jit_values, jit_count, options, values,
                                             count);
  } catch (const BadFile&) {
    // The driver has its own word for that.
  }
  return original(library, path, jit_options, jit_values, jit_count, options, values, count);
}

constexpr preload::HookRow kLibraryRows[] = {
    {"cuLibraryLoadData", Hook<load_library_data>::around},
    {"cuLibraryLoadFromFile", Hook<load_library_file>::around},
};

}  // namespace

std::span<const preload::HookRow> library_rows() { return kLibraryRows; }

#define EXPORT_LOADER(name, handler)                                                            \
  EXPORT_LINKED(name, handler,                                                                  \
                (ModuleHandle * library, const char* from, void* jit_options, void* jit_values, \
                 unsigned jit_count, void* options, void* values, unsigned count),              \
                library, from, jit_options, jit_values, jit_count, options, values, count)

EXPORT_LOADER(cuLibraryLoadData, load_library_data)
EXPORT_LOADER(cuLibraryLoadFromFile, load_library_file)

}  // namespace cudnn_shim::jit
