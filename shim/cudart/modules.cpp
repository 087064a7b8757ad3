#include "shim/cudart/modules.h"

#include <map>

#include "symbols/cudart/absent_symbol.h"

namespace cudnn_shim::cudart {
namespace {

Status status_if_absent(SymbolKind kind) {
  switch (kind) {
    case SymbolKind::kKernel: return Status::kInvalidDeviceFunction;
    case SymbolKind::kVariable: return Status::kInvalidSymbol;
    case SymbolKind::kTexture: return Status::kInvalidTexture;
    case SymbolKind::kSurface: break;
  }
  return Status::kInvalidSurface;
}

const char* noun_for(SymbolKind kind) {
  switch (kind) {
    case SymbolKind::kKernel: return "kernel";
    case SymbolKind::kVariable: return "variable";
    case SymbolKind::kTexture: return "texture";
    case SymbolKind::kSurface: break;
  }
  return "surface";
}

// Many programs never ask whether a launch worked, and would go on with stale numbers.
void check_loading(int result, const char* name) {
  if (result == 0) return;
  const Status numbered = Rules::for_host(static_cast<Status>(result));
  log::say_once(log::Level::kError, "cannot load the GPU code of ", name, ": ",
                status_text(kHostGeneration, numbered));
  checked(result);
}

void unload_abandoned(ContextState& state) {
  decltype(state.abandoned) abandoned;
  {
    const LockedRegistry lock;
    abandoned.swap(state.abandoned);
  }
  for (const auto& [binary, module] : abandoned) driver().cuModuleUnload(module);
}

// Gives the driver's result.
int load_once(ContextState& state, const Binary& binary, Module& module) {
  {
    const LockedRegistry lock;
    if (const auto known = state.modules.find(&binary); known != state.modules.end()) {
      module = known->second;
      return 0;
    }
  }
  unload_abandoned(state);
  if (const int result = load_module(&module, binary.wrapper); result != 0) return result;
  // Of threads that race, all use the first one's module, so that each variable exists once.
  try {
    const LockedRegistry lock;
    const auto [first, is_ours] = state.modules.emplace(&binary, module);
    if (!is_ours) state.abandoned.emplace(&binary, module);
    module = first->second;
  } catch (const std::bad_alloc&) {
    driver().cuModuleUnload(module);
    throw;
  }
  return 0;
}

// Gives false if another context has its own copy of the variable, which host code uses.
bool show_to_host(ContextState& state, Binary& binary, ManagedVariable variable, void* address) {
  const LockedRegistry registry;
  if (binary.home_of_managed == nullptr) binary.home_of_managed = &state;
  if (*variable.pointer == address) return true;
  if (binary.home_of_managed != &state) return false;
  binary.has_shown_managed = true;
  *variable.pointer = address;
  return true;
}

Module module_with_managed(ContextState& state, Binary& binary, const char* wanted) {
  Module module = nullptr;
  check_loading(load_once(state, binary, module), wanted);
  for (const ManagedVariable& variable : binary.managed) {
    void* address = nullptr;
    size_t bytes = 0;
    const int result = driver().cuModuleGetGlobal_v2(&address, &bytes, module, variable.name);
    if (is(result, Status::kSymbolNotFound)) continue;  // the linker drops those that are unused
    check_loading(result, variable.name);
    if (show_to_host(state, binary, variable, address)) continue;
    log::say_once(log::Level::kError, "the shim cannot share the __managed__ variable ",
                  variable.name, " between contexts; use one GPU, or the real libcudart");
    throw Failure(Fault::kNotSupported);
  }
  return module;
}

Symbol registered_symbol(const void* on_host, SymbolKind kind) {
  const LockedRegistry registry;
  // Host code names a managed variable by its present address.
  for (Binary* binary : registry->with_managed) {
    for (const ManagedVariable& variable : binary->managed) {
      if (kind == SymbolKind::kVariable && on_host != nullptr && *variable.pointer == on_host)
        return {binary, variable.name, kind};
    }
  }
  const Symbol* symbol = registry.find(on_host, kind);
  require(symbol != nullptr, status_if_absent(kind));
  return *symbol;
}

int look_up(LoadedSymbol& symbol, Module module) {
  symbol.module = module;
  const DriverApi& api = driver();
  switch (symbol.kind) {
    case SymbolKind::kKernel: return api.cuModuleGetFunction(&symbol.handle, module, symbol.name);
    case SymbolKind::kTexture: return api.cuModuleGetTexRef(&symbol.handle, module, symbol.name);
    case SymbolKind::kSurface: return api.cuModuleGetSurfRef(&symbol.handle, module, symbol.name);
    case SymbolKind::kVariable: break;
  }
  return api.cuModuleGetGlobal_v2(&symbol.handle, &symbol.bytes, module, symbol.name);
}

[[gnu::noinline]] LoadedSymbol load_symbol(ContextState& state, const void* on_host,
                                           SymbolKind kind) {
  LoadedSymbol symbol{registered_symbol(on_host, kind)};
  const int result = look_up(symbol, module_with_managed(state, *symbol.binary, symbol.name));
  if (is(result, Status::kSymbolNotFound)) {
    log::say_once(log::Level::kError, absence_of(noun_for(kind), symbol.name));
    throw Refusal(status_if_absent(kind));
  }
  check_loading(result, symbol.name);
  const LockedRegistry lock;
  return state.symbols.emplace(on_host, symbol).first->second;
}

}  // namespace

LoadedSymbol loaded_symbol(ContextState& state, const void* on_host, SymbolKind kind) {
  {
    const LockedRegistry lock;
    const auto known = state.symbols.find(on_host);
    if (known != state.symbols.end() && known->second.kind == kind) return known->second;
  }
  return load_symbol(state, on_host, kind);
}

// The driver itself may put off a symbol until it is looked up. What fails here fails again, with
// its message, if the program ever uses it.
void load_all_if_eager(ContextState& state) {
  if (!session().settings().compiles_eagerly) return;
  std::map<const Binary*, std::vector<LoadedSymbol>> unloaded;
  size_t registrations = 0;
  {
    const LockedRegistry registry;
    registrations = registry->registrations;
    if (state.registrations_loaded == registrations) return;
    for (const auto& [on_host, holders] : registry->symbols) {
      if (const Symbol& symbol = holders.front(); symbol.registration >= state.registrations_loaded)
        unloaded[symbol.binary].push_back({symbol});
    }
  }
  for (auto& [binary, symbols] : unloaded) {
    Module module = nullptr;
    if (load_once(state, *binary, module) != 0) continue;
    for (LoadedSymbol& symbol : symbols) look_up(symbol, module);
  }
  const LockedRegistry lock;
  state.registrations_loaded = registrations;
}

void restore_managed_variables(ContextState& state) {
  std::vector<Binary*> homeless;
  {
    const LockedRegistry registry;
    for (Binary* binary : registry->with_managed) {
      if (binary->has_shown_managed && binary->home_of_managed == nullptr)
        homeless.push_back(binary);
    }
  }
  for (Binary* binary : homeless) module_with_managed(state, *binary, binary->managed[0].name);
}

void unload_modules(ContextState& state) {
  {
    const LockedRegistry lock;
    state.abandoned.merge(state.modules);
  }
  unload_abandoned(state);
}

// Host code calls this before it first touches a managed variable.
char answer::InitModule(void** handle) {
  Binary& binary = required(reinterpret_cast<Binary*>(handle));
  ContextState& state = current_state();
  if (!binary.managed.empty()) module_with_managed(state, binary, binary.managed[0].name);
  return 1;
}

}  // namespace cudnn_shim::cudart
