// Loads a binary into a context when one of its symbols is first used there. Throws Failure.
#pragma once

#include "shim/cudart/contexts.h"

namespace cudnn_shim::cudart {

// `on_host` is a kernel's stub, a variable's shadow, or a reference. The context must be current.
LoadedSymbol loaded_symbol(ContextState& state, const void* on_host, SymbolKind kind);

inline LoadedSymbol loaded_symbol(const void* on_host, SymbolKind kind) {
  return loaded_symbol(current_state(), on_host, kind);
}

// Loading waits for the kernels that are running, and one of them may be waiting for the new one.
// So under `eager` all that is registered is loaded when a context starts, and before a launch.
void load_all_if_eager(ContextState& state);

// Host code asks only once where managed variables are, so a new context must tell it unasked.
void restore_managed_variables(ContextState& state);

void unload_modules(ContextState& state);

}  // namespace cudnn_shim::cudart
