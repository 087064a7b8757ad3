// What becomes of the driver's calls that take a module or a kernel.
#pragma once

#include "code/fat_binary.h"
#include "shim/driver/hook.h"

namespace cudnn_shim::jit {

using preload::Original;

// Each is the driver's handle, or ours.
enum class ModuleHandle : std::uintptr_t {};
enum class KernelHandle : std::uintptr_t {};

std::span<const preload::HookRow> driver_rows();

// For the runtime's cudaGetFuncBySymbol, whose result the program takes to the driver by itself.
int reveal_kernel(Original<KernelHandle*, const void*> original, KernelHandle* kernel,
                  const void* stub);

// For the driver's loaders of the code that a program registered.
using Code = const fat_binary::Wrapper*;
int load_or_hold(Original<ModuleHandle*, Code> original, ModuleHandle* module, Code code);
int load_or_hold_unless_binding(Original<ModuleHandle*, Code, void*, void*, unsigned> original,
                                ModuleHandle* module, Code code, void* names, void* places,
                                unsigned bindings);

// What the settings leave to us. Both start the log.
bool defers_ptx();
bool stops_dead_kernels();

}  // namespace cudnn_shim::jit
