#include "shim/driver/interposer.h"

#include <dlfcn.h>

#include "capability/search/process.h"
#include "shim/driver/definitions.h"
#include "shim/driver/hook.h"
#include "support/postponed_cancellation.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::preload {
namespace {

using Handlers = std::array<LookUpHandler*, 2>;

// Each time, because a quirk loads the mask long after the program's start.
Handlers loaded_handlers() {
  const auto find = [](const char* name) {
    return reinterpret_cast<LookUpHandler*>(next_dlsym()(RTLD_DEFAULT, name));
  };
  const Handlers handlers{find("cudnn_shim_hook_for_mask"), find("cudnn_shim_hook_for_jit")};
  dlerror();  // the host must not read our failed look-ups as its own
  return handlers;
}

// NVIDIA's libraries of the years that ask the driver for its functions need none of our hooks.
bool is_programs_own(const void* caller) {
  try {
    return serves_the_program(file_containing(caller).filename().native());
  } catch (const std::exception&) {
    return false;
  }
}

void* hooked(LookUp look_up, const Handlers& handlers);

// The first version has no last argument, and passing one on does no harm.
int get_address(Original<const char*, void**, int, std::uint64_t, void*> original, const char* name,
                void** function, int version, std::uint64_t flags, void* outcome) {
  const int result = original(name, function, version, flags, outcome);
  if (result == driver_result::kSuccess && function != nullptr)
    *function = hooked({name, *function, original.caller, true}, loaded_handlers());
  return result;
}

void* hooked(LookUp look_up, const Handlers& handlers) {
  const PostponedCancellation postponed;
  for (LookUpHandler* handler : handlers) {
    const void* own = reinterpret_cast<void*>(handler);
    // Our own look-ups, and those that the other copy of this interposer has passed on.
    if (handler != nullptr && are_in_one_file(own, look_up.caller)) return look_up.original;
  }
  if (look_up.original != nullptr &&
      std::string_view(look_up.name).starts_with("cuGetProcAddress")) {
    void* hook =
        is_programs_own(look_up.caller) ? Hook<get_address>::around(look_up.original) : nullptr;
    return hook != nullptr ? hook : look_up.original;
  }
  for (LookUpHandler* handler : handlers) {
    if (handler != nullptr) look_up.original = handler(look_up);
  }
  return look_up.original;
}

}  // namespace

void* interposing_dlsym(void* handle, const char* name) {
  const Handlers handlers = loaded_handlers();
  void* original = next_dlsym()(handle, name);
  void* result = hooked({name, original, __builtin_return_address(0), false}, handlers);
  // The handlers' own look-ups have cleared the error that the caller will ask for.
  return result != nullptr ? result : next_dlsym()(handle, name);
}

}  // namespace cudnn_shim::preload
