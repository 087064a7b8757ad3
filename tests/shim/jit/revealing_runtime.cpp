// What the runtimes of CUDA 11.0 and 11.1 do on the way to cudaGetFuncBySymbol. Its symbol is here
// a module's code, and it gives the kernel "plain". ENTRY is the name under which it is exported.
#include <dlfcn.h>

#include "capability/gpu/module_loading.h"

#ifndef ENTRY
#define ENTRY cudaGetFuncBySymbol
#endif

extern "C" [[gnu::visibility("default")]] int ENTRY(void** function, const void* wrapper) {
  using namespace cudnn_shim;
  void* driver = dlopen(kDriverSoname, RTLD_NOW);
  for (const char* name : {"cuCtxResetPersistingL2Cache", "cuLaunchKernel"}) {
    [[maybe_unused]] void* const looked_up = dlsym(driver, name);
  }
  const auto get_function =
      reinterpret_cast<int (*)(void**, void*, const char*)>(dlsym(driver, "cuModuleGetFunction"));
  void** table = nullptr;
  reinterpret_cast<int (*)(void***, const void*)>(dlsym(driver, "cuGetExportTable"))(
      &table, loaders_table::kIdentifier);
  void* module = nullptr;
  reinterpret_cast<int (*)(void**, const void*)>(table[loaders_table::kLoader])(&module, wrapper);
  return get_function(function, module, "plain");
}
