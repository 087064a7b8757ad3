// Where lifted kernels come from: a bundle's pack, the user's cache, or `shimcheck` in a child.
#pragma once

#include "capability/lifting/lifted_code.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::jit {

// The text completes "it has no code for this GPU, and ...".
struct NotLifted : DriverError {
  explicit NotLifted(std::string why)
      : DriverError(driver_result::kNoCodeForGpu), reason(std::move(why)) {}

  std::string reason;
};

// Whether there is a decoder, or a pack. It does not read the settings.
bool has_means_to_lift();

// These two throw NotLifted. `what` is for the message about a long wait.
std::string lifted_text(const LiftedKey& key, std::string_view image, int architecture,
                        const std::string& what);
// Unless the module is the program's own. One that lies in no file is told later, by its names.
void require_own(const char* module);

}  // namespace cudnn_shim::jit
