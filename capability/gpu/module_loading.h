// Loading what a program has registered, as a CUDA runtime does.
#pragma once

#include "code/fat_binary.h"
#include "symbols/driver.h"

namespace cudnn_shim {

// The table from cuGetExportTable through which old runtimes load modules. NVIDIA does not document
// it. Its first word is its size in bytes.
namespace loaders_table {
inline constexpr unsigned char kIdentifier[16] = {0x6B, 0xD5, 0xFB, 0x6C, 0x5B, 0xF4, 0xE7, 0x4A,
                                                  0x89, 0x87, 0xD9, 0x39, 0x12, 0xFD, 0x9D, 0xF9};
inline constexpr size_t kLoader = 1;
// From CUDA 10. It can also bind variables of the host.
inline constexpr size_t kBindingLoader = 6;

inline bool has_known_size(void* const* table) {
  const auto bytes = reinterpret_cast<size_t>(table[0]);
  return bytes % sizeof(void*) == 0 && bytes > kBindingLoader * sizeof(void*) && bytes <= 4096;
}
}  // namespace loaders_table

// No driver has this name. Where the JIT is preloaded, dlsym gives a function for it that takes a
// place for a module and a Wrapper, and may defer the code.
inline constexpr const char* kDeferringLoader = "cuLoadOrHoldForShim";

// Returns the driver's result.
inline int load_ptx(const Driver& driver, void** module, const char* ptx, std::intptr_t level) {
  int option = 7;  // the level of optimization
  auto* value = reinterpret_cast<void*>(level);
  return driver.cuModuleLoadDataEx(module, ptx, 1, &option, &value);
}

// Returns the driver's result. No documented call takes relocatable code.
inline int load_registered_code(const Driver& driver, void** module,
                                const fat_binary::Wrapper& code) {
  if (code.version != fat_binary::kRelocatableVersion)
    return driver.cuModuleLoadData(module, code.module);
  void* const* table = nullptr;
  if (driver.cuGetExportTable(&table, loaders_table::kIdentifier) != driver_result::kSuccess ||
      !loaders_table::has_known_size(table))
    return driver_result::kNotSupported;
  return reinterpret_cast<int (*)(void**, const void*)>(table[loaders_table::kLoader])(module,
                                                                                       &code);
}

}  // namespace cudnn_shim
