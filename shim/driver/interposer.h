// The one interposer between a program and the functions that it looks up, by dlsym or by
// cuGetProcAddress. The mask and the JIT each carry it, so that each works alone. The first that
// the loader reaches serves both.
#pragma once

namespace cudnn_shim::preload {

struct LookUp {
  const char* name;
  void* original;  // null if it was not found
  const void* caller;
  bool is_through_driver;
};

// Gives what the caller is to get: the original, or a hook around it.
using LookUpHandler = void*(const LookUp& look_up) noexcept;

// Each is exported by its own library.
extern "C" [[gnu::visibility("default")]] LookUpHandler cudnn_shim_hook_for_mask;
extern "C" [[gnu::visibility("default")]] LookUpHandler cudnn_shim_hook_for_jit;

using Dlsym = void* (*)(void* handle, const char* name);
Dlsym next_dlsym();
// For a name of the driver, the runtime or NVRTC. It is jumped to, so its caller is the program.
void* interposing_dlsym(void* handle, const char* name);

}  // namespace cudnn_shim::preload
