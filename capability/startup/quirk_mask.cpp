#include "capability/startup/quirk_mask.h"

#include <algorithm>

#include "capability/gpu/masking.h"
#include "support/settings.h"

namespace cudnn_shim {

bool needs_quirks_mask(const Path& plugin, const std::function<const Machine&()>& machine) {
  const auto shown = read_settings(Environment(), {}, {{plugin}}).report_capability;
  if (!shown) return false;
  try {
    const std::vector<Module> modules = read_modules(ElfFile(plugin));
    const auto is_safe = [&](const Gpu& gpu) {
      const auto lowest = lowest_safe_mask(modules, gpu.capability);
      return lowest && lowest <= shown;
    };
    return !machine().gpus.empty() &&
           std::all_of(machine().gpus.begin(), machine().gpus.end(), is_safe);
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace cudnn_shim
