// A module that the runtime believes to be loaded, and of which we load what is used.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "shim/jit/embedded_code.h"
#include "shim/jit/gpu.h"
#include "shim/jit/ptx/program.h"

namespace cudnn_shim::jit {

class DeferredModule;

struct DeferredKernel {
  explicit DeferredKernel(DeferredModule& owner) : module(owner) {}

  DeferredModule& module;
  const char* name = nullptr;
  std::atomic<void*> function{nullptr};  // the driver's, once it is loaded
};

// It belongs to the context that is current when it is made. Everything here throws DriverError.
class DeferredModule {
 public:
  explicit DeferredModule(EmbeddedCode code);
  DeferredModule(const DeferredModule&) = delete;
  DeferredModule& operator=(const DeferredModule&) = delete;
  ~DeferredModule();

  // It loads nothing, and does not know yet whether there is such a kernel.
  DeferredKernel& kernel(const char* name);
  void* load(DeferredKernel& kernel);

  struct Memory {
    void* address = nullptr;
    size_t size = 0;
  };
  Memory variable(const char* name);
  // The driver's module that has this texture or surface.
  void* holder_of_reference(const char* name);

  // Null unless the driver's function is that of a deferred kernel.
  static DeferredKernel* kernel_behind(void* function);

 private:
  class Use;

  void* holder_of(const ptx::Program* program, const char* name, ptx::Statement::Kind kind);
  void* loaded_piece(const ptx::Program& program, ptx::SymbolId wanted);
  void* load_piece(const ptx::Program& program, const ptx::Piece& piece, const std::string& what);
  void* load_and_keep(const fat_binary::Wrapper* wrapper, const std::string& what);
  void* memory_of(const ptx::Program& program, ptx::SymbolId variable);
  void fill_addresses(const ptx::Program& program, ptx::SymbolId piece, void* module);

  const EmbeddedCode code_;
  const Context context_;

  std::mutex mutex_;
  std::weak_ptr<const ptx::Program> program_;
  bool is_understood_ = true;
  std::unordered_map<std::string, DeferredKernel> kernels_;
  std::map<ptx::SymbolId, void*> pieces_;
  std::map<ptx::SymbolId, void*> moved_;
  void* whole_ = nullptr;
  std::vector<void*> modules_;
};

}  // namespace cudnn_shim::jit
