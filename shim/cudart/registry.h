// What the program has registered, and what of it each context has loaded.
//
// The ForkSafeLock guards it all. That is never held across a call to the driver, which may
// compile for minutes, load libraries, or call back when a context ends.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "support/fork_safe_lock.h"
#include "symbols/cudart/driver_api.h"

namespace cudnn_shim::cudart {

struct ContextState;

struct ManagedVariable {
  void** pointer;  // through which host code reaches it
  const char* name;
};

// One fat binary. Its address is the handle that nvcc's stubs keep.
struct Binary {
  void* wrapper;  // first, since a handle points to it
  std::vector<const void*> symbols = {};
  std::vector<ManagedVariable> managed = {};
  bool has_shown_managed = false;
  const ContextState* home_of_managed = nullptr;
};

enum class SymbolKind { kKernel, kVariable, kTexture, kSurface };

struct Symbol {
  Binary* binary;
  const char* name;
  SymbolKind kind;
  // Of a texture.
  int type = 0;
  bool reads_normalized = false;
  size_t registration = 0;  // how many came before it
};

struct LoadedSymbol : Symbol {
  void* handle = nullptr;  // or a variable's address
  size_t bytes = 0;
  Module module = nullptr;
};

struct TextureBinding {
  LoadedSymbol symbol;
  ElementFormat format;
  size_t offset;
  std::optional<TextureReference> applied = {};  // as the driver last heard of it
};

// It ends with its context, whoever resets or destroys that.
struct ContextState {
  Context context;
  int device;
  Dim3 largest_grid;
  Dim3 largest_block;
  unsigned most_threads;

  std::map<const Binary*, Module> modules = {};
  std::unordered_map<const void*, LoadedSymbol> symbols = {};
  std::unordered_map<const TextureReference*, TextureBinding> textures = {};
  // Of binaries that are gone. The context's next load unloads them.
  // A node moves here from `modules`, so letting go needs no memory.
  std::multimap<const Binary*, Module> abandoned = {};
  size_t registrations_loaded = 0;  // under `eager`
};

struct Registry {
  // By the address that stands for each on the host. Several binaries may hold one template.
  std::unordered_map<const void*, std::vector<Symbol>> symbols;
  std::vector<Binary*> with_managed;
  std::vector<ContextState*> contexts;
  std::unordered_set<int> retained_devices;  // whose primary context the shim has started
  size_t registrations = 0;
};

// Holds the lock while it lives.
class LockedRegistry {
 public:
  LockedRegistry();
  Registry* operator->() const { return &registry_; }

  void add(const void* on_host, const Symbol& symbol) const;
  // Null if there is none of that kind.
  const Symbol* find(const void* on_host, SymbolKind kind) const;

 private:
  Registry& registry_;
  ForkSafeLock lock_;
};

}  // namespace cudnn_shim::cudart
