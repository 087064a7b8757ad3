// What stands behind a placeholder. A new runtime uses one handle of a kernel in all contexts, so
// this keeps a module for each context in which it is used.
#pragma once

#include <map>

#include "shim/jit/lifted_module.h"

namespace cudnn_shim::jit {

// It lasts as long as the process. Everything here throws DriverError.
class RoamingModule final : public HeldModule {
 public:
  // `code` is the fat binary whose place is held.
  RoamingModule(const void* wrapper, const char* code) : HeldModule(wrapper), code_(code) {}

  void* load(HeldKernel& kernel) override;
  Memory variable(const char* name) override { return here().variable(name); }
  void* holder_of_reference(const char* name) override { return here().holder_of_reference(name); }
  std::optional<int> attribute(int which) override { return here().attribute(which); }
  void unload(Context context) override { take_out(context); }

 private:
  LiftedModule& here();
  std::vector<std::unique_ptr<LiftedModule>> take_out(Context context);

  const char* const code_;
  // Under the mutex, which is never held during a call of the driver.
  std::map<Context, std::unique_ptr<LiftedModule>> modules_;
};

}  // namespace cudnn_shim::jit
