#include "shim/jit/calls.h"

#include <algorithm>

#include "shim/core/front/hook_settings.h"
#include "shim/core/front/last_words.h"
#include "shim/jit/deferred_module.h"
#include "shim/jit/placeholders.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;

// The driver's handles are aligned pointers, so the lowest bit can mark ours.
template <class Handle>
Handle handle_of(const void* ours) {
  return Handle{reinterpret_cast<std::uintptr_t>(ours) | 1U};
}

template <class T, class Handle>
T* ours_behind(Handle handle) {
  const auto bits = static_cast<std::uintptr_t>(handle);
  auto* held = bits % alignof(T) == 1 ? reinterpret_cast<T*>(bits - 1) : nullptr;
  // New runtimes pass on a function that they do not know, as if it were a kernel's handle.
  if constexpr (std::is_same_v<T, HeldKernel>) {
    if (held != nullptr && held->self != held) return nullptr;
  }
  return held;
}

enum class Purpose { kAsking, kLaunching };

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
    preload::end_unfit_process(
        "the kernel ", readable(kernel.name), " in ", kernel.module.file(),
        error.result == driver_result::kNoCodeForGpu
            ? " has no code for this GPU"
            : concat(" does not compile for this GPU (CUDA error ", error.result, ")"),
        ". Use a build for this GPU, which `shimcheck scan` may name");
  }
}

template <Purpose>
auto for_driver(auto other) {
  return other;
}

template <Purpose Why>
KernelHandle for_driver(KernelHandle handle) {
  auto* kernel = ours_behind<HeldKernel>(handle);
  if (kernel == nullptr) return handle;
  void* function = kernel->function;
  return KernelHandle{reinterpret_cast<std::uintptr_t>(
      function != nullptr ? function : load_or_stop(*kernel, Why))};
}

template <Purpose Why, class... Arguments>
int with_kernel(Original<Arguments...> original, Arguments... arguments) {
  return original(for_driver<Why>(arguments)...);
}

template <class... Arguments>
constexpr auto kAsks = Hook<with_kernel<Purpose::kAsking, Arguments...>>::around;
template <class... Arguments>
constexpr auto kLaunches = Hook<with_kernel<Purpose::kLaunching, Arguments...>>::around;

template <class... Rest>
constexpr auto kLaunchesGrid = kLaunches<KernelHandle, unsigned, unsigned, unsigned, unsigned,
                                         unsigned, unsigned, unsigned, Stream, void**, Rest...>;

// Both a graph's node and one device's share of a launch are described so. A node is longer from
// CUDA 12 on, but is then never copied: those runtimes hold none of our kernels that can load.
struct Launch {
  KernelHandle kernel;
  std::array<std::uintptr_t, 6> rest;
};

template <class Call>
int with_launches(const Launch* given, unsigned count, Call call) {
  const auto is_ours = [](const Launch& each) { return ours_behind<HeldKernel>(each.kernel); };
  if (given == nullptr || std::none_of(given, given + count, is_ours)) return call(given);
  std::vector<Launch> launches(given, given + count);
  for (Launch& each : launches) each.kernel = for_driver<Purpose::kLaunching>(each.kernel);
  return call(launches.data());
}

template <class... Before>
int with_node(Original<Before..., const Launch*> original, std::type_identity_t<Before>... before,
              const Launch* node) {
  return with_launches(node, 1, [&](const Launch* ready) { return original(before..., ready); });
}

template <class... Before>
constexpr int (*kWithNode)(Original<Before..., const Launch*>, Before...,
                           const Launch*) = with_node<Before...>;

int launch_on_many(Original<const Launch*, unsigned, unsigned> original, const Launch* launches,
                   unsigned count, unsigned flags) {
  return with_launches(launches, count,
                       [&](const Launch* ready) { return original(ready, count, flags); });
}

// The runtime looks the node's kernel up among the handles that it was given.
int describe_node(Original<void*, Launch*> original, void* node, Launch* launch) {
  check_driver(original(node, launch));
  if (const HeldKernel* kernel =
          DeferredModule::kernel_behind(reinterpret_cast<void*>(launch->kernel)))
    launch->kernel = handle_of<KernelHandle>(kernel);
  return driver_result::kSuccess;
}

// Of a module or of a library.
int get_kernel(Original<KernelHandle*, ModuleHandle, const char*> original, KernelHandle* kernel,
               ModuleHandle handle, const char* name) {
  auto* module = ours_behind<HeldModule>(handle);
  if (module == nullptr) {
    const int result = original(kernel, handle, name);
    if (result != driver_result::kNotFound) return result;
    module = module_behind_placeholder([&](const char* mark) {
      KernelHandle found{};
      return original(&found, handle, mark) == driver_result::kSuccess;
    });
    if (module == nullptr) return result;
  }
  *kernel = handle_of<KernelHandle>(&module->kernel(name));
  return driver_result::kSuccess;
}

int get_function_of_kernel(Original<KernelHandle*, KernelHandle> original, KernelHandle* function,
                           KernelHandle kernel) {
  if (ours_behind<HeldKernel>(kernel) == nullptr) return original(function, kernel);
  *function = kernel;
  return driver_result::kSuccess;
}

int get_variable(Original<void**, size_t*, ModuleHandle, const char*> original, void** address,
                 size_t* size, ModuleHandle handle, const char* name) {
  auto* module = ours_behind<HeldModule>(handle);
  if (module == nullptr) return original(address, size, handle, name);
  const PostponedCancellation postponed;
  const HeldModule::Memory memory = module->variable(name);
  store(address, memory.address);
  store(size, memory.size);
  return driver_result::kSuccess;
}

int get_reference(Original<void**, ModuleHandle, const char*> original, void** reference,
                  ModuleHandle handle, const char* name) {
  if (auto* module = ours_behind<HeldModule>(handle)) {
    const PostponedCancellation postponed;
    handle = ModuleHandle{reinterpret_cast<std::uintptr_t>(module->holder_of_reference(name))};
  }
  return original(reference, handle, name);
}

int unload(Original<ModuleHandle> original, ModuleHandle handle) {
  const std::unique_ptr<HeldModule> module(ours_behind<HeldModule>(handle));
  return module != nullptr ? driver_result::kSuccess : original(handle);
}

int start_driver(Original<unsigned> original, unsigned flags) {
  check_driver(original(flags));
  place_holders_if_needed();
  return driver_result::kSuccess;
}

// All that the runtimes call with such an argument.
constexpr preload::HookRow kDriverRows[] = {
    {"cuInit", Hook<start_driver>::around},
    {"cuModuleUnload", Hook<unload>::around},
    {"cuModuleGetFunction", Hook<get_kernel>::around},
    {"cuLibraryGetKernel", Hook<get_kernel>::around},
    {"cuKernelGetFunction", Hook<get_function_of_kernel>::around},
    {"cuModuleGetGlobal", Hook<get_variable>::around},
    {"cuModuleGetTexRef", Hook<get_reference>::around},
    {"cuModuleGetSurfRef", Hook<get_reference>::around},

    {"cuLaunchKernel", kLaunchesGrid<void**>},
    {"cuLaunchCooperativeKernel", kLaunchesGrid<>},
    {"cuLaunchKernelEx", kLaunches<const void*, KernelHandle, void**, void**>},
    {"cuLaunchCooperativeKernelMultiDevice", Hook<launch_on_many>::around},
    {"cuGraphAddKernelNode", Hook<kWithNode<void*, void*, const void*, size_t>>::around},
    {"cuGraphKernelNodeSetParams", Hook<kWithNode<void*>>::around},
    {"cuGraphExecKernelNodeSetParams", Hook<kWithNode<void*, void*>>::around},
    {"cuGraphKernelNodeGetParams", Hook<describe_node>::around},

    {"cuFuncLoad", kAsks<KernelHandle>},
    {"cuFuncIsLoaded", kAsks<void*, KernelHandle>},
    {"cuFuncGetName", kAsks<const char**, KernelHandle>},
    {"cuKernelGetName", kAsks<const char**, KernelHandle>},
    {"cuFuncGetModule", kAsks<void**, KernelHandle>},
    {"cuKernelGetLibrary", kAsks<void**, KernelHandle>},
    {"cuFuncGetParamInfo", kAsks<KernelHandle, size_t, size_t*, size_t*>},
    {"cuKernelGetParamInfo", kAsks<KernelHandle, size_t, size_t*, size_t*>},
    {"cuFuncGetAttribute", kAsks<int*, int, KernelHandle>},
    {"cuKernelGetAttribute", kAsks<int*, int, KernelHandle, int>},
    {"cuFuncSetAttribute", kAsks<KernelHandle, int, int>},
    {"cuKernelSetAttribute", kAsks<int, int, KernelHandle, int>},
    {"cuFuncSetCacheConfig", kAsks<KernelHandle, int>},
    {"cuFuncSetSharedMemConfig", kAsks<KernelHandle, int>},
    {"cuKernelSetCacheConfig", kAsks<KernelHandle, int, int>},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", kAsks<int*, KernelHandle, int, size_t>},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
     kAsks<int*, KernelHandle, int, size_t, unsigned>},
    {"cuOccupancyAvailableDynamicSMemPerBlock", kAsks<size_t*, KernelHandle, int, int>},
    {"cuOccupancyMaxPotentialClusterSize", kAsks<int*, KernelHandle, const void*>},
    {"cuOccupancyMaxActiveClusters", kAsks<int*, KernelHandle, const void*>},
};

template <class Load>
int hold_or(Load load, ModuleHandle* module, Code code) {
  if (code == nullptr || code->magic != fat_binary::kWrapperMagic) return load();
  std::optional<EmbeddedCode> ptx;
  if (defers_ptx()) ptx = EmbeddedCode::needing_compilation(code, current_capability());
  if (!ptx) {
    const int result = load();
    if (result != driver_result::kNoCodeForGpu || !stops_dead_kernels()) return result;
  }
  const HeldModule* held = ptx ? new DeferredModule(std::move(*ptx)) : new HeldModule(code);
  *module = handle_of<ModuleHandle>(held);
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

int reveal_kernel(Original<KernelHandle*, const void*> original, KernelHandle* kernel,
                  const void* stub) {
  check_driver(original(kernel, stub));
  *kernel = for_driver<Purpose::kAsking>(*kernel);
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

bool stops_dead_kernels() {
  const Settings* settings = settings_if_any();
  return settings != nullptr && !settings->allows_unfit;
}

}  // namespace cudnn_shim::jit
