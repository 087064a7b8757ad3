// A module that the runtime believes to be loaded, and that the driver does not have.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>

#include "capability/elf/binary_file.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::jit {

class HeldModule;

struct HeldKernel {
  explicit HeldKernel(HeldModule& owner) : module(owner) {}

  HeldModule& module;
  const char* name = nullptr;
  std::atomic<void*> function{nullptr};  // the driver's, once it is loaded
  const void* const self = this;         // tells it from whatever else a handle may point to
};

// A symbol as its source names it, shortened for a message.
std::string readable(const std::string& symbol);

// By itself it is a dead module, which has no code for this GPU. Everything here throws
// DriverError.
class HeldModule {
 public:
  // `wrapper` is what the program registered.
  explicit HeldModule(const void* wrapper) : wrapper_(wrapper) {}
  HeldModule(const HeldModule&) = delete;
  HeldModule& operator=(const HeldModule&) = delete;
  virtual ~HeldModule() = default;

  Path file() const;

  // It loads nothing, and does not know yet whether there is such a kernel.
  HeldKernel& kernel(const char* name);
  virtual void* load(HeldKernel& /*kernel*/) { throw DriverError(driver_result::kNoCodeForGpu); }

  struct Memory {
    void* address = nullptr;
    size_t size = 0;
  };
  virtual Memory variable(const char* /*name*/) { throw DriverError(driver_result::kNotFound); }
  // The driver's module that has this texture or surface.
  virtual void* holder_of_reference(const char* /*name*/) {
    throw DriverError(driver_result::kNotFound);
  }

 protected:
  std::mutex mutex_;
  std::unordered_map<std::string, HeldKernel> kernels_;

 private:
  const void* wrapper_;
};

}  // namespace cudnn_shim::jit
