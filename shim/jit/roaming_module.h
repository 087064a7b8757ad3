// What stands behind a placeholder. A new runtime uses one handle of a kernel in all contexts, so
// this keeps a module for each context in which it is used.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "code/fat_binary.h"
#include "shim/jit/held_module.h"

namespace cudnn_shim::jit {

// It lasts as long as the process. Everything here throws DriverError.
class RoamingModule : public HeldModule {
 public:
  // It keeps a copy of the wrapper whose place is held.
  explicit RoamingModule(const fat_binary::Wrapper& wrapper)
      : HeldModule(&wrapper), code_(wrapper) {}

  void* load(HeldKernel& kernel) override;
  Memory variable(const char* name) override { return here().variable(name); }
  void* holder_of_reference(const char* name) override { return here().holder_of_reference(name); }
  std::optional<int> attribute(int which) override { return here().attribute(which); }
  void unload(Context context) override { take_out(context); }

 private:
  HeldModule& here();
  std::vector<std::unique_ptr<HeldModule>> take_out(Context context);

  const fat_binary::Wrapper code_;
  // Under the mutex, which is never held during a call of the driver.
  std::map<Context, std::unique_ptr<HeldModule>> modules_;
};

}  // namespace cudnn_shim::jit
