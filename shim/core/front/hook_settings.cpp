#include "shim/core/front/hook_settings.h"

#include "shim/core/core.h"
#include "support/once.h"

namespace cudnn_shim::preload {

const Settings& settings() {
  static constinit Once<const Settings> the_settings;
  return the_settings.get([] {
    Core& core = find_core();
    log::the_sink = &core.log_sink();
    return core.early_settings(cudnn_shim_marker);
  });
}

}  // namespace cudnn_shim::preload
