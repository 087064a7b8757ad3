// A program's constructors and destructors call these, so none of them touches the driver.
#include "shim/cudart/registry.h"

#include "generated/cudart/routes.h"
#include "support/once.h"

namespace cudnn_shim::cudart {
namespace {

constinit Once<Registry> the_registry;

Binary* binary_of(void** handle) { return &required(reinterpret_cast<Binary*>(handle)); }

void abandon(const Binary* binary, ContextState& state) {
  const auto loaded = state.modules.find(binary);
  if (loaded == state.modules.end()) return;
  std::erase_if(state.symbols,
                [binary](const auto& entry) { return entry.second.binary == binary; });
  std::erase_if(state.textures,
                [binary](const auto& entry) { return entry.second.symbol.binary == binary; });
  state.abandoned.insert(state.modules.extract(loaded));
}

}  // namespace

LockedRegistry::LockedRegistry() : registry_(the_registry.get([] { return Registry(); })) {}

void LockedRegistry::add(const void* on_host, const Symbol& symbol) const {
  symbol.binary->symbols.push_back(on_host);
  // No list of holders is ever empty, even if memory runs out here.
  const auto [holders, is_new] = registry_.symbols.try_emplace(on_host, 1, symbol);
  if (!is_new) holders->second.push_back(symbol);
  holders->second.back().registration = registry_.registrations++;
}

const Symbol* LockedRegistry::find(const void* on_host, SymbolKind kind) const {
  const auto holders = registry_.symbols.find(on_host);
  if (holders == registry_.symbols.end() || holders->second.front().kind != kind) return nullptr;
  return &holders->second.front();
}

void** answer::RegisterFatBinary(void* wrapper) { return &(new Binary{wrapper})->wrapper; }

void answer::RegisterFatBinaryEnd(void** /*binary*/) {}

void answer::UnregisterFatBinary(void** handle) {
  Binary* binary = binary_of(handle);
  const LockedRegistry registry;
  for (const void* on_host : binary->symbols) {
    std::vector<Symbol>& holders = registry->symbols[on_host];
    std::erase_if(holders, [binary](const Symbol& symbol) { return symbol.binary == binary; });
    if (holders.empty()) registry->symbols.erase(on_host);
  }
  std::erase(registry->with_managed, binary);
  for (ContextState* state : registry->contexts) abandon(binary, *state);
  delete binary;
}

void answer::RegisterFunction(void** binary, const void* stub, const char* name,
                              const char* /*label*/, int /*thread_limit*/, void* /*thread*/,
                              void* /*block*/, Dim3* /*block_size*/, Dim3* /*grid_size*/,
                              int* /*warp_size*/) {
  LockedRegistry().add(stub, {binary_of(binary), name, SymbolKind::kKernel});
}

void answer::RegisterVar(void** binary, const void* shadow, const char* name, const char* /*label*/,
                         int /*is_extern*/, size_t /*bytes*/, int /*is_constant*/,
                         int /*is_global*/) {
  LockedRegistry().add(shadow, {binary_of(binary), name, SymbolKind::kVariable});
}

void answer::RegisterManagedVar(void** handle, void** pointer, const char* name,
                                const char* /*label*/, int /*is_extern*/, size_t /*bytes*/,
                                int /*is_constant*/, int /*is_global*/) {
  Binary* binary = binary_of(handle);
  const LockedRegistry registry;
  if (binary->managed.empty()) registry->with_managed.push_back(binary);
  binary->managed.push_back({pointer, name});
  registry.add(pointer, {binary, name, SymbolKind::kVariable});
}

// It would let kernels use a variable of the host's. It has no status by which to refuse.
void answer::RegisterHostVar(void** /*binary*/, const char* /*name*/, void* /*variable*/,
                             size_t /*bytes*/) {
  fail_as_unsupported(ids::__cudaRegisterHostVar);
}

void answer::RegisterTexture(void** binary, const TextureReference* texture, const char* name,
                             const char* /*label*/, int type, int reads_normalized,
                             int /*is_extern*/) {
  LockedRegistry().add(
      texture, {binary_of(binary), name, SymbolKind::kTexture, type, reads_normalized != 0});
}

void answer::RegisterSurface(void** binary, const SurfaceReference* surface, const char* name,
                             const char* /*label*/, int /*type*/, int /*is_extern*/) {
  LockedRegistry().add(surface, {binary_of(binary), name, SymbolKind::kSurface});
}

}  // namespace cudnn_shim::cudart
