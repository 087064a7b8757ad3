#include "shim/loader/marker.h"

#include <dlfcn.h>

#include "capability/elf_file.h"
#include "symbols/libraries.h"

namespace cudnn_shim {

std::vector<LoadedShim> loaded_shims(const Process& process) {
  std::vector<LoadedShim> shims;
  for (const Path& object : process.loaded) {
    const auto name = parse_library_name(object.filename().string());
    if (!name || !is_shim(object)) continue;
    // Shims are never unloaded, so the handle needs no closing.
    void* handle = dlopen(object.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    const void* marker = handle != nullptr ? dlsym(handle, kShimMarker) : nullptr;
    if (marker != nullptr)
      shims.push_back({!name->part.empty(), handle, static_cast<const Marker*>(marker)});
  }
  return shims;
}

}  // namespace cudnn_shim
