// Allocators and sanitizers call dlsym before anything else works, so for other names this file
// calls nothing of ours, and it is never instrumented.
#include <dlfcn.h>

#include "shim/core/tail_jump.h"
#include "shim/driver/interposer.h"

namespace cudnn_shim::preload {
namespace {

bool starts_with(const char* name, const char* start) {
  while (*start != '\0' && *start == *name) ++start, ++name;
  return *start == '\0' && *name >= 'A' && *name <= 'Z';
}

}  // namespace

Dlsym next_dlsym() {
  static constinit Dlsym next = nullptr;
  Dlsym known = __atomic_load_n(&next, __ATOMIC_RELAXED);
  if (known != nullptr) return known;
  // dlsym may be hooked by others too, but dlvsym is not.
  const auto real = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  known = reinterpret_cast<Dlsym>(real(RTLD_NEXT, "dlsym"));
  __atomic_store_n(&next, known, __ATOMIC_RELAXED);
  return known;
}

DEFINE_TAIL_JUMP_HOOK(dlsym, cudnn_shim_decide_dlsym);

// The two pseudo-handles depend on who is asking. No runtime uses them, and they find our exports.
extern "C" [[gnu::used]] void* cudnn_shim_decide_dlsym(HookedCall* call) noexcept {
  const auto* name = static_cast<const char*>(call->second);
  const bool is_hooked =
      call->first != RTLD_DEFAULT && call->first != RTLD_NEXT && name != nullptr &&
      (starts_with(name, "cu") || starts_with(name, "cuda") || starts_with(name, "nvrtc"));
  return reinterpret_cast<void*>(is_hooked ? interposing_dlsym : next_dlsym());
}

}  // namespace cudnn_shim::preload
