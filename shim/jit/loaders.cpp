#include "shim/jit/loaders.h"

#include <cstring>

#include "shim/jit/calls.h"
#include "shim/jit/lifted_module.h"
#include "shim/jit/linked_export.h"
#include "shim/jit/retargeting.h"
#include "support/postponed_cancellation.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;

bool may_lack_code(int result) {
  using namespace driver_result;
  return result == kNoCodeForGpu || result == kInvalidImage || result == kInvalidPtx;
}

// A program may have another way if loading fails, so it is taken only if we can serve it.
int serve_instead(int result, ModuleHandle* module, const char* code, const void* caller,
                  const std::function<int(const char*)>& load) {
  if (!may_lack_code(result) || code == nullptr || module == nullptr) return result;
  const PostponedCancellation postponed;
  if (is_nvidia_library(file_containing(caller).filename().native())) return result;
  if (std::memcmp(code, &fat_binary::kWrapperMagic, sizeof(fat_binary::kWrapperMagic)) == 0)
    code = reinterpret_cast<Code>(code)->module;
  if (load_retargeted(module, code, caller, load)) return driver_result::kSuccess;
  if (result == driver_result::kInvalidPtx || !lifts_kernels() || !has_means_to_lift())
    return result;
  std::unique_ptr<LiftedModule> lifted = LiftedModule::of(code, false, caller);
  if (lifted == nullptr) return result;
  lifted->gives_real_handles = true;
  *module = handle_of<ModuleHandle>(lifted.release());
  return driver_result::kSuccess;
}

template <class... Options>
int load_data(Original<ModuleHandle*, const char*, Options...> original, ModuleHandle* module,
              const char* code, Options... options) {
  const auto load = [&](const char* image) { return original(module, image, options...); };
  return serve_instead(load(code), module, code, original.caller, load);
}

int load_file(Original<ModuleHandle*, const char*> original, ModuleHandle* module,
              const char* path) {
  const int result = original(module, path);
  if (result != driver_result::kNoCodeForGpu && result != driver_result::kInvalidPtx) return result;
  try {
    const BinaryFile file(path);
    return serve_instead(result, module, file.read_bytes(0, file.size()).c_str(), original.caller,
                         [module](const char* image) {
                           return loaded_driver().cuModuleLoadData(reinterpret_cast<void**>(module),
                                                                   image);
                         });
  } catch (const BadFile&) {
    return result;
  }
}

constexpr int (*kLoadData)(Original<ModuleHandle*, const char*>, ModuleHandle*,
                           const char*) = load_data<>;
constexpr int (*kLoadWithOptions)(Original<ModuleHandle*, const char*, unsigned, void*, void*>,
                                  ModuleHandle*, const char*, unsigned, void*,
                                  void*) = load_data<unsigned, void*, void*>;

constexpr preload::HookRow kLoaderRows[] = {
    {"cuModuleLoad", Hook<load_file>::around},
    {"cuModuleLoadData", Hook<kLoadData>::around},
    {"cuModuleLoadFatBinary", Hook<kLoadData>::around},
    {"cuModuleLoadDataEx", Hook<kLoadWithOptions>::around},
};

}  // namespace

std::span<const preload::HookRow> loader_rows() { return kLoaderRows; }

EXPORT_LINKED(cuModuleLoad, load_file, (ModuleHandle * module, const char* path), module, path)
EXPORT_LINKED(cuModuleLoadData, kLoadData, (ModuleHandle * module, const char* code), module, code)
EXPORT_LINKED(cuModuleLoadFatBinary, kLoadData, (ModuleHandle * module, const char* code), module,
              code)
EXPORT_LINKED(cuModuleLoadDataEx, kLoadWithOptions,
              (ModuleHandle * module, const char* code, unsigned count, void* options,
               void* values),
              module, code, count, options, values)

}  // namespace cudnn_shim::jit
