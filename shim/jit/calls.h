// What becomes of the driver's calls that take a module or a kernel.
#pragma once

#include "code/fat_binary.h"
#include "shim/driver/hook.h"
#include "shim/jit/held_module.h"

namespace cudnn_shim::jit {

using preload::Original;

// Each is the driver's handle, or ours.
enum class ModuleHandle : std::uintptr_t {};
enum class KernelHandle : std::uintptr_t {};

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

// The driver's handle. A kernel of ours is loaded first; if it cannot be launched, the process
// ends.
KernelHandle for_driver(Purpose purpose, KernelHandle handle);

std::span<const preload::HookRow> driver_rows();
std::span<const preload::HookRow> graph_rows();

// Those among them that take a module.
int get_kernel(Original<KernelHandle*, ModuleHandle, const char*> original, KernelHandle* kernel,
               ModuleHandle handle, const char* name);
int get_variable_of_module(Original<void**, size_t*, ModuleHandle, const char*> original,
                           void** address, size_t* size, ModuleHandle handle, const char* name);
int get_reference(Original<void**, ModuleHandle, const char*> original, void** reference,
                  ModuleHandle handle, const char* name);
int unload_module(Original<ModuleHandle> original, ModuleHandle handle);

// For the runtime's cudaGetFuncBySymbol, whose result the program takes to the driver by itself.
int reveal_kernel(Original<KernelHandle*, const void*> original, KernelHandle* kernel,
                  const void* stub);

// For the driver's loaders of the code that a program registered.
using Code = const fat_binary::Wrapper*;
int load_or_hold(Original<ModuleHandle*, Code> original, ModuleHandle* module, Code code);
int load_or_hold_unless_binding(Original<ModuleHandle*, Code, void*, void*, unsigned> original,
                                ModuleHandle* module, Code code, void* names, void* places,
                                unsigned bindings);

// What the settings leave to us. Each starts the log.
bool defers_ptx();
bool lifts_kernels();
bool stops_dead_kernels();

}  // namespace cudnn_shim::jit
