// A module of PTX, of which we load what is used.
#pragma once

#include <map>
#include <memory>

#include "code/embedded_code.h"
#include "code/ptx/program.h"
#include "shim/jit/gpu.h"
#include "shim/jit/held_module.h"

namespace cudnn_shim::jit {

// It belongs to the context that is current when it is made. Everything here throws DriverError.
class DeferredModule final : public HeldModule {
 public:
  // `storage` is kept for the sake of code that does not lie in a loaded file.
  DeferredModule(const void* owner, EmbeddedCode code, std::shared_ptr<const void> storage = {});
  DeferredModule(const DeferredModule&) = delete;
  DeferredModule& operator=(const DeferredModule&) = delete;
  ~DeferredModule() override;

  void* load(HeldKernel& kernel) override;
  Memory variable(const char* name) override;
  void* holder_of_reference(const char* name) override;
  void abandon() override;

 private:
  class Use;

  void* holder_of(const ptx::Program* program, const char* name, ptx::Statement::Kind kind);
  void* load_whole(const std::string& what);
  void* loaded_piece(const ptx::Program& program, ptx::SymbolId wanted);
  void* load_piece(const ptx::Program& program, const ptx::Piece& piece, const std::string& what);
  void* load_and_keep(const fat_binary::Wrapper* wrapper, const std::string& what);
  void* memory_of(const ptx::Program& program, ptx::SymbolId variable);
  void fill_addresses(const ptx::Program& program, ptx::SymbolId piece, void* module);

  const std::shared_ptr<const void> storage_;
  const EmbeddedCode code_;
  const Context context_;

  std::weak_ptr<const ptx::Program> program_;
  bool is_understood_ = true;
  std::map<ptx::SymbolId, void*> pieces_;
  std::map<ptx::SymbolId, void*> moved_;
  void* whole_ = nullptr;
  std::vector<void*> modules_;
};

}  // namespace cudnn_shim::jit
