#include "shim/jit/calls.h"

#include <algorithm>

#include "shim/core/front/hook_settings.h"
#include "shim/core/front/last_words.h"
#include "shim/jit/deferred_module.h"
#include "shim/jit/lifted_mask.h"
#include "shim/jit/lifted_module.h"
#include "shim/jit/linked_export.h"
#include "shim/jit/placeholders.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;

bool blames_the_code(int result) {
  using namespace driver_result;
  return result == kInvalidImage || result == kNoCodeForGpu || result == kInvalidPtx ||
         (result >= kNoCompiler && result <= kCompilerIsOff) || result == kLinkFailed;
}

// Hosts overlook the status of a launch. A query may fail, for those that have another way. But CUB
// asks about an empty kernel before its launches, and leaves them out if that fails.
[[gnu::noinline]] void* load_or_stop(HeldKernel& kernel, Purpose purpose) {
  const PostponedCancellation postponed;
  try {
    return kernel.module.load(kernel);
  } catch (const DriverError& error) {
    const bool is_needed = purpose == Purpose::kLaunching ||
                           std::string_view(kernel.name).find("11EmptyKernel") != std::string::npos;
    if (!is_needed || !blames_the_code(error.result) || !stops_dead_kernels()) throw;
    if (const auto* refusal = dynamic_cast<const NotLifted*>(&error))
      preload::end_unfit_process("the kernel ", readable(kernel.name), " in ", kernel.module.file(),
                                 " has no code for this GPU, and ", refusal->reason);
    preload::end_unfit_process(
        "the kernel ", readable(kernel.name), " in ", kernel.module.file(),
        error.result == driver_result::kNoCodeForGpu
            ? " has no code for this GPU"
            : concat(" does not compile for this GPU (CUDA error ", error.result, ")"),
        ". Use a build for this GPU, which `shimcheck scan` may name");
  }
}

template <Purpose Why, class Argument>
Argument translated(Argument argument) {
  if constexpr (std::is_same_v<Argument, KernelHandle>) return for_driver(Why, argument);
  return argument;
}

template <Purpose Why, class... Arguments>
int with_kernel(Original<Arguments...> original, Arguments... arguments) {
  return original(translated<Why>(arguments)...);
}

template <class... Arguments>
constexpr auto kAsks = Hook<with_kernel<Purpose::kAsking, Arguments...>>::around;
template <class... Arguments>
constexpr auto kLaunches = Hook<with_kernel<Purpose::kLaunching, Arguments...>>::around;

template <class... Rest>
constexpr auto kLaunchesGrid = kLaunches<KernelHandle, unsigned, unsigned, unsigned, unsigned,
                                         unsigned, unsigned, unsigned, Stream, void**, Rest...>;

// The driver has not found a name, so the handle may be a placeholder's.
template <auto Driver::*Find>
HeldModule* held_behind(ModuleHandle handle) {
  return module_behind_placeholder(reinterpret_cast<void*>(handle), [handle](const char* mark) {
    void* found = nullptr;
    return (bare_driver().*Find)(&found, reinterpret_cast<void*>(handle), mark) == 0;
  });
}

// The kernel of a program's own library is really a function, in the context that first asked.
KernelHandle as_held(KernelHandle handle) {
  const HeldKernel* kernel = HeldModule::kernel_behind(reinterpret_cast<void*>(handle));
  return kernel != nullptr ? handle_of<KernelHandle>(kernel) : handle;
}

int get_function_of_kernel(Original<KernelHandle*, KernelHandle> original, KernelHandle* function,
                           KernelHandle kernel) {
  const KernelHandle held = as_held(kernel);
  if (ours_behind<HeldKernel>(held) == nullptr) return original(function, kernel);
  *function = held == kernel ? kernel : for_driver(Purpose::kLaunching, held);
  return driver_result::kSuccess;
}

template <auto Driver::*Find>
int get_variable(Original<void**, size_t*, ModuleHandle, const char*> original, void** address,
                 size_t* size, ModuleHandle handle, const char* name) {
  auto* module = ours_behind<HeldModule>(handle);
  if (module == nullptr) {
    const int result = original(address, size, handle, name);
    if (result != driver_result::kNotFound || (module = held_behind<Find>(handle)) == nullptr)
      return result;
  }
  const PostponedCancellation postponed;
  const HeldModule::Memory memory = module->variable(name);
  store(address, memory.address);
  store(size, memory.size);
  return driver_result::kSuccess;
}

int unload_library(Original<ModuleHandle> original, ModuleHandle handle) {
  if (was_placeholder(reinterpret_cast<void*>(handle))) {
    if (HeldModule* module = held_behind<&Driver::cuLibraryGetKernel>(handle))
      module->unload(nullptr);
  }
  return original(handle);
}

int get_name(Original<const char**, KernelHandle> original, const char** name,
             KernelHandle handle) {
  const auto* kernel = ours_behind<HeldKernel>(as_held(handle));
  if (kernel == nullptr) return original(name, handle);
  store(name, kernel->name);
  return driver_result::kSuccess;
}

int get_function_attribute(Original<int*, int, KernelHandle> original, int* value, int which,
                           KernelHandle handle) {
  check_driver(original(value, which, for_driver(Purpose::kAsking, handle)));
  if (auto* kernel = ours_behind<HeldKernel>(handle))
    *value = kernel->module.attribute(which).value_or(*value);
  return driver_result::kSuccess;
}

// A library's kernel is asked about for a device. Ours is a function in one of its contexts.
template <class Call>
int on_device(int device, Call call) {
  std::optional<InContext> in_context;
  if (current_context() == nullptr || current_device() != device)
    in_context.emplace(primary_context(device));
  return call(loaded_driver());
}

void* function_of(KernelHandle handle) {
  return reinterpret_cast<void*>(for_driver(Purpose::kAsking, handle));
}

int get_kernel_attribute(Original<int*, int, KernelHandle, int> original, int* value, int which,
                         KernelHandle handle, int device) {
  handle = as_held(handle);
  if (ours_behind<HeldKernel>(handle) == nullptr) return original(value, which, handle, device);
  return on_device(device, [&](const Driver& driver) {
    return get_function_attribute({reinterpret_cast<void*>(driver.cuFuncGetAttribute), nullptr},
                                  value, which, handle);
  });
}

int set_kernel_attribute(Original<int, int, KernelHandle, int> original, int which, int value,
                         KernelHandle handle, int device) {
  handle = as_held(handle);
  if (ours_behind<HeldKernel>(handle) == nullptr) return original(which, value, handle, device);
  return on_device(device, [&](const Driver& driver) {
    return driver.cuFuncSetAttribute(function_of(handle), which, value);
  });
}

int set_kernel_cache(Original<KernelHandle, int, int> original, KernelHandle handle, int setting,
                     int device) {
  handle = as_held(handle);
  if (ours_behind<HeldKernel>(handle) == nullptr) return original(handle, setting, device);
  return on_device(device, [&](const Driver& driver) {
    return driver.cuFuncSetCacheConfig(function_of(handle), setting);
  });
}

int get_kernel_parameter(Original<KernelHandle, size_t, size_t*, size_t*> original,
                         KernelHandle handle, size_t index, size_t* offset, size_t* size) {
  handle = as_held(handle);
  if (ours_behind<HeldKernel>(handle) == nullptr) return original(handle, index, offset, size);
  return loaded_driver().cuFuncGetParamInfo(function_of(handle), index, offset, size);
}

int start_driver(Original<unsigned> original, unsigned flags) {
  check_driver(original(flags));
  place_holders_if_needed();
  mask_linked_queries();
  return driver_result::kSuccess;
}

// A runtime calls this before it loads its modules.
int retain_context(Original<Context*, int> original, Context* context, int device) {
  check_driver(original(context, device));
  precompile_placeholders(*context);
  return driver_result::kSuccess;
}

// All that the runtimes call with such an argument.
constexpr preload::HookRow kDriverRows[] = {
    {"cuInit", Hook<start_driver>::around},
    {"cuDevicePrimaryCtxRetain", Hook<retain_context>::around},
    {"cuModuleUnload", Hook<unload_module>::around},
    {"cuLibraryUnload", Hook<unload_library>::around},
    {"cuModuleGetFunction", Hook<get_kernel>::around},
    {"cuLibraryGetKernel", Hook<get_kernel>::around},
    {"cuKernelGetFunction", Hook<get_function_of_kernel>::around},
    {"cuModuleGetGlobal", Hook<get_variable_of_module>::around},
    {"cuLibraryGetGlobal", Hook<get_variable<&Driver::cuLibraryGetKernel>>::around},
    {"cuModuleGetTexRef", Hook<get_reference>::around},
    {"cuModuleGetSurfRef", Hook<get_reference>::around},

    {"cuLaunchKernel", kLaunchesGrid<void**>},
    {"cuLaunchCooperativeKernel", kLaunchesGrid<>},
    {"cuLaunchKernelEx", kLaunches<const void*, KernelHandle, void**, void**>},

    {"cuFuncLoad", kAsks<KernelHandle>},
    {"cuFuncIsLoaded", kAsks<void*, KernelHandle>},
    {"cuFuncGetName", Hook<get_name>::around},
    {"cuKernelGetName", Hook<get_name>::around},
    {"cuFuncGetModule", kAsks<void**, KernelHandle>},
    {"cuKernelGetLibrary", kAsks<void**, KernelHandle>},
    {"cuFuncGetParamInfo", kAsks<KernelHandle, size_t, size_t*, size_t*>},
    {"cuKernelGetParamInfo", Hook<get_kernel_parameter>::around},
    {"cuFuncGetAttribute", Hook<get_function_attribute>::around},
    {"cuKernelGetAttribute", Hook<get_kernel_attribute>::around},
    {"cuFuncSetAttribute", kAsks<KernelHandle, int, int>},
    {"cuKernelSetAttribute", Hook<set_kernel_attribute>::around},
    {"cuFuncSetCacheConfig", kAsks<KernelHandle, int>},
    {"cuFuncSetSharedMemConfig", kAsks<KernelHandle, int>},
    {"cuKernelSetCacheConfig", Hook<set_kernel_cache>::around},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", kAsks<int*, KernelHandle, int, size_t>},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
     kAsks<int*, KernelHandle, int, size_t, unsigned>},
    {"cuOccupancyAvailableDynamicSMemPerBlock", kAsks<size_t*, KernelHandle, int, int>},
    {"cuOccupancyMaxPotentialClusterSize", kAsks<int*, KernelHandle, const void*>},
    {"cuOccupancyMaxActiveClusters", kAsks<int*, KernelHandle, const void*>},
};

template <class Load>
int hold_or(Load load, ModuleHandle* module, Code code) {
  if (code == nullptr || code->magic != fat_binary::kWrapperMagic || is_placeholder(code->module))
    return load();
  std::optional<EmbeddedCode> ptx;
  if (defers_ptx()) ptx = EmbeddedCode::needing_compilation(code, current_capability());
  std::unique_ptr<HeldModule> held;
  if (ptx) {
    held = std::make_unique<DeferredModule>(code, std::move(*ptx));
  } else {
    // For relocatable code, the driver's status does not tell.
    const bool is_dead = code->objects != nullptr && is_dead_on(*code, current_capability()) &&
                         (lifts_kernels() || stops_dead_kernels());
    const int result = is_dead ? driver_result::kNoCodeForGpu : load();
    if (result != driver_result::kNoCodeForGpu) return result;
    if (lifts_kernels()) held = LiftedModule::of(code->module, true, code);
    if (held == nullptr && !stops_dead_kernels()) return result;
    if (held == nullptr) held = std::make_unique<HeldModule>(code);
  }
  *module = handle_of<ModuleHandle>(held.release());
  return driver_result::kSuccess;
}

// Null if there is no core, which has been said.
const Settings* settings_if_any() {
  try {
    return &preload::settings();
  } catch (const Failure&) {
    return nullptr;
  }
}

}  // namespace

std::span<const preload::HookRow> driver_rows() { return kDriverRows; }

KernelHandle for_driver(Purpose purpose, KernelHandle handle) {
  auto* kernel = ours_behind<HeldKernel>(handle);
  if (kernel == nullptr) return handle;
  void* function = kernel->function;
  if (function == nullptr && kernel->in_contexts != nullptr)
    function = kernel->function_in(current_context());
  return KernelHandle{reinterpret_cast<std::uintptr_t>(
      function != nullptr ? function : load_or_stop(*kernel, purpose))};
}

// Of a module or of a library.
int get_kernel(Original<KernelHandle*, ModuleHandle, const char*> original, KernelHandle* kernel,
               ModuleHandle handle, const char* name) {
  auto* module = ours_behind<HeldModule>(handle);
  if (module == nullptr) {
    const int result = original(kernel, handle, name);
    if (result != driver_result::kNotFound) return result;
    module = module_behind_placeholder(reinterpret_cast<void*>(handle), [&](const char* mark) {
      KernelHandle found{};
      return original(&found, handle, mark) == driver_result::kSuccess;
    });
    if (module == nullptr) return result;
  }
  const auto ours = handle_of<KernelHandle>(&module->kernel(name));
  *kernel = module->gives_real_handles ? for_driver(Purpose::kLaunching, ours) : ours;
  return driver_result::kSuccess;
}

int get_variable_of_module(Original<void**, size_t*, ModuleHandle, const char*> original,
                           void** address, size_t* size, ModuleHandle handle, const char* name) {
  return get_variable<&Driver::cuModuleGetFunction>(original, address, size, handle, name);
}

int get_reference(Original<void**, ModuleHandle, const char*> original, void** reference,
                  ModuleHandle handle, const char* name) {
  auto* module = ours_behind<HeldModule>(handle);
  if (module == nullptr) {
    const int result = original(reference, handle, name);
    if (result != driver_result::kNotFound ||
        (module = held_behind<&Driver::cuModuleGetFunction>(handle)) == nullptr)
      return result;
  }
  const PostponedCancellation postponed;
  void* holder = module->holder_of_reference(name);
  return original(reference, ModuleHandle{reinterpret_cast<std::uintptr_t>(holder)}, name);
}

int unload_module(Original<ModuleHandle> original, ModuleHandle handle) {
  if (const std::unique_ptr<HeldModule> module{ours_behind<HeldModule>(handle)})
    return driver_result::kSuccess;
  if (was_placeholder(reinterpret_cast<void*>(handle)) && current_context() != nullptr) {
    if (HeldModule* module = held_behind<&Driver::cuModuleGetFunction>(handle))
      module->unload(current_context());
  }
  return original(handle);
}

int reveal_kernel(Original<KernelHandle*, const void*> original, KernelHandle* kernel,
                  const void* stub) {
  check_driver(original(kernel, stub));
  *kernel = for_driver(Purpose::kAsking, *kernel);
  return driver_result::kSuccess;
}

int load_or_hold(Original<ModuleHandle*, Code> original, ModuleHandle* module, Code code) {
  return hold_or([&] { return original(module, code); }, module, code);
}

int load_or_hold_unless_binding(Original<ModuleHandle*, Code, void*, void*, unsigned> original,
                                ModuleHandle* module, Code code, void* names, void* places,
                                unsigned bindings) {
  const auto load = [&] { return original(module, code, names, places, bindings); };
  return bindings == 0 ? hold_or(load, module, code) : load();
}

bool defers_ptx() {
  const Settings* settings = settings_if_any();
  return settings != nullptr && !settings->compiles_eagerly;
}

bool lifts_kernels() {
  const Settings* settings = settings_if_any();
  return settings != nullptr && settings->lifts;
}

bool stops_dead_kernels() {
  const Settings* settings = settings_if_any();
  return settings != nullptr && !settings->allows_unfit;
}

// What a program may do with the code that it has loaded itself.
EXPORT_LINKED(cuModuleUnload, unload_module, (ModuleHandle module), module)
EXPORT_LINKED(cuModuleGetFunction, get_kernel,
              (KernelHandle * kernel, ModuleHandle module, const char* name), kernel, module, name)
EXPORT_LINKED(cuModuleGetGlobal_v2, get_variable_of_module,
              (void** address, size_t* size, ModuleHandle module, const char* name), address, size,
              module, name)
EXPORT_LINKED(cuModuleGetTexRef, get_reference,
              (void** reference, ModuleHandle module, const char* name), reference, module, name)
EXPORT_LINKED(cuModuleGetSurfRef, get_reference,
              (void** reference, ModuleHandle module, const char* name), reference, module, name)
EXPORT_LINKED(cuLibraryUnload, unload_library, (ModuleHandle library), library)
EXPORT_LINKED(cuLibraryGetKernel, get_kernel,
              (KernelHandle * kernel, ModuleHandle library, const char* name), kernel, library,
              name)
EXPORT_LINKED(cuLibraryGetGlobal, get_variable<&Driver::cuLibraryGetKernel>,
              (void** address, size_t* size, ModuleHandle library, const char* name), address, size,
              library, name)
EXPORT_LINKED(cuKernelGetFunction, get_function_of_kernel,
              (KernelHandle * function, KernelHandle kernel), function, kernel)
EXPORT_LINKED(cuKernelGetName, get_name, (const char** name, KernelHandle kernel), name, kernel)
EXPORT_LINKED(cuKernelGetAttribute, get_kernel_attribute,
              (int* value, int which, KernelHandle kernel, int device), value, which, kernel,
              device)
EXPORT_LINKED(cuKernelSetAttribute, set_kernel_attribute,
              (int which, int value, KernelHandle kernel, int device), which, value, kernel, device)
EXPORT_LINKED(cuKernelSetCacheConfig, set_kernel_cache,
              (KernelHandle kernel, int setting, int device), kernel, setting, device)
EXPORT_LINKED(cuKernelGetParamInfo, get_kernel_parameter,
              (KernelHandle kernel, size_t index, size_t* offset, size_t* size), kernel, index,
              offset, size)

}  // namespace cudnn_shim::jit
