// A module that the runtime believes to be loaded, and that the driver does not have.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "capability/elf/binary_file.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::jit {

class HeldModule;

struct HeldKernel {
  // These are never freed, so that a launch needs no lock. A context that has ended is null.
  struct InOneContext {
    std::atomic<Context> context;
    void* function;
    InOneContext* next;
  };

  explicit HeldKernel(HeldModule& owner) : module(owner) {}

  void* function_in(Context context) const {
    for (const InOneContext* each = in_contexts; each != nullptr; each = each->next) {
      if (each->context == context && context != nullptr) return each->function;
    }
    return nullptr;
  }

  HeldModule& module;
  const char* name = nullptr;
  std::atomic<void*> function{nullptr};             // the driver's, once it is loaded
  std::atomic<InOneContext*> in_contexts{nullptr};  // in its place, for a module that roams
  std::atomic<const HeldKernel*> handed_out{this};  // the one whose handle the runtime has
  const void* const self = this;  // tells it from whatever else a handle may point to
};

// A symbol as its source names it, shortened for a message.
std::string readable(const std::string& symbol);

// By itself it is a dead module, which has no code for this GPU. Everything here throws
// DriverError.
class HeldModule {
 public:
  // `wrapper` is what the program registered, or anything else in its file.
  explicit HeldModule(const void* wrapper);
  HeldModule(const HeldModule&) = delete;
  HeldModule& operator=(const HeldModule&) = delete;
  virtual ~HeldModule();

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
  // The runtime has unloaded its placeholder from that context, or with null from all.
  virtual void unload(Context /*context*/) {}
  // Its context has ended, and has taken all that it had loaded.
  virtual void abandon() {}
  // What a loaded kernel must answer in the driver's place.
  virtual std::optional<int> attribute(int /*which*/) { return std::nullopt; }

  // Null unless the driver's function is that of a held kernel.
  static const HeldKernel* kernel_behind(void* function);

  // A program that has loaded it itself may take a kernel's handle anywhere.
  bool gives_real_handles = false;

 protected:
  static void* note_loaded(HeldKernel& kernel, void* function);

  std::mutex mutex_;
  std::unordered_map<std::string, HeldKernel> kernels_;

 private:
  const void* wrapper_;
};

}  // namespace cudnn_shim::jit
