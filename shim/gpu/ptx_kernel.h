// A small kernel that a shim carries as PTX, for the driver to compile on first use.
#pragma once

#include <array>
#include <string>

#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "support/log.h"
#include "support/once_map.h"

namespace cudnn_shim {

// Declare it static and constinit. Its entry is called `run`, and takes one array of 64-bit words.
// It stays loaded as long as its context lives, so a captured graph can launch it.
class PtxKernel {
 public:
  static constexpr int64_t kBlockThreads = 128;

  // `users` completes "the kernel that ... need".
  constexpr PtxKernel(const char* users, std::string (*text)()) noexcept
      : users_(users), text_(text) {}

  // Whole blocks are launched, so there may be more threads than this. Throws Failure.
  template <size_t Count>
  void launch(Stream stream, int64_t threads, std::array<int64_t, Count> words) {
    void* const function = in_this_context();
    void* arguments[] = {words.data()};
    check_driver(
        loaded_driver().cuLaunchKernel(function, (threads + kBlockThreads - 1) / kBlockThreads, 1,
                                       1, kBlockThreads, 1, 1, 0, stream, arguments, nullptr));
  }

 private:
  using Function = std::atomic<void*>;

  void* in_this_context() {
    const Driver& driver = driver_with_context();
    Function& known = functions_.get(current_context_id(), [] { return Function(); });
    if (void* function = known) return function;
    const OutsideCapture outside;
    void* module = nullptr;
    if (const int result = driver.cuModuleLoadData(&module, text_().c_str());
        result != driver_result::kSuccess) {
      log::say_once(log::Level::kError, "the driver cannot compile the kernel that ", users_,
                    " need (error ", result, "); check that CUDA_DISABLE_PTX_JIT is not set");
      throw Failure(Fault::kGpuFailed);
    }
    void* function = nullptr;
    const int found = driver.cuModuleGetFunction(&function, module, "run");
    if (found != driver_result::kSuccess) driver.cuModuleUnload(module);
    check_driver(found);
    // Before CUDA 12 a context is known by its address, which outlives a reset.
    at_end_of_context(
        &known, [](Context, void* stale, void*) { *static_cast<Function*>(stale) = nullptr; });
    return known = function;
  }

  const char* users_;
  std::string (*text_)();
  OnceMap<uint64_t, Function> functions_;
};

}  // namespace cudnn_shim
