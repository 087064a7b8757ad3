#include "shim/jit/deferred_module.h"

#include <deque>

#include "capability/gpu/module_loading.h"
#include "code/ptx/marks.h"
#include "support/fork_safe_lock.h"
#include "support/log.h"
#include "support/once.h"
#include "symbols/cudart/absent_symbol.h"

namespace cudnn_shim::jit {
namespace {

using Kind = ptx::Statement::Kind;
using ProgramPointer = std::shared_ptr<const ptx::Program>;

// A framework's PTX runs to hundreds of megabytes, and reading a module again is quick.
constexpr size_t kMostTextKept = size_t{24} << 20U;

// Frameworks hold NCCL, whose table of functions reaches nearly all of its code. Only its own
// kernels read it, so a program that runs none of them need not compile any.
constexpr std::string_view kNcclsTable = "ncclFuncs";

void keep_for_a_while(const ProgramPointer& program) {
  static constinit Once<std::deque<ProgramPointer>> all;
  std::deque<ProgramPointer>& recent = all.get([] { return std::deque<ProgramPointer>(); });
  const ForkSafeLock lock;
  recent.push_front(program);
  size_t kept = 1;
  for (size_t bytes = program->text_size(); kept < recent.size(); ++kept) {
    if ((bytes += recent[kept]->text_size()) > kMostTextKept) break;
  }
  recent.resize(kept);
}

}  // namespace

// The context comes before the lock: in a forked child it fails, and the lock may be held.
class DeferredModule::Use {
 public:
  explicit Use(DeferredModule& module)
      : in_context_(module.context_), lock_(module.mutex_), program_(module.program_.lock()) {
    if (program_ != nullptr || !module.is_understood_) return;
    try {
      module.program_ = program_ = std::make_shared<const ptx::Program>(module.code_.texts());
      keep_for_a_while(program_);
    } catch (const ptx::NotUnderstood& reason) {
      module.is_understood_ = false;
      log::say(log::Level::kInfo, "a module of ", module.file(), " is compiled whole, because ",
               reason.what());
    }
  }

  // Null if the module cannot be cut.
  const ptx::Program* program() const { return program_.get(); }

 private:
  InContext in_context_;
  OutsideCapture outside_capture_;
  std::lock_guard<std::mutex> lock_;
  ProgramPointer program_;
};

DeferredModule::DeferredModule(const void* owner, EmbeddedCode code,
                               std::shared_ptr<const void> storage)
    : HeldModule(owner),
      storage_(std::move(storage)),
      code_(std::move(code)),
      context_(current_context()) {}

// The code itself may be gone, with the plug-in that held it.
DeferredModule::~DeferredModule() {
  for (void* module : modules_) loaded_driver().cuModuleUnload(module);
  for (const auto& [symbol, memory] : moved_) loaded_driver().cuMemFree_v2(memory);
}

void DeferredModule::abandon() {
  modules_.clear();
  moved_.clear();
}

void* DeferredModule::load(HeldKernel& kernel) {
  const Use use(*this);
  void* function = nullptr;
  check_driver(loaded_driver().cuModuleGetFunction(
      &function, holder_of(use.program(), kernel.name, Kind::kKernel), kernel.name));
  return note_loaded(kernel, function);
}

DeferredModule::Memory DeferredModule::variable(const char* name) {
  const Use use(*this);
  const ptx::Program* program = use.program();
  const auto symbol = program != nullptr ? program->find(name, Kind::kVariable) : std::nullopt;
  if (const ptx::Contents* contents = symbol ? program->moved_contents(*symbol) : nullptr) {
    // Its piece gives it its value. Whoever has the address can use it in ways that we never see.
    if (contents->holds_addresses && name != kNcclsTable) loaded_piece(*program, *symbol);
    return {memory_of(*program, *symbol), contents->size};
  }
  Memory memory;
  check_driver(loaded_driver().cuModuleGetGlobal_v2(
      &memory.address, &memory.size, holder_of(program, name, Kind::kVariable), name));
  return memory;
}

void* DeferredModule::holder_of_reference(const char* name) {
  const Use use(*this);
  return holder_of(use.program(), name, Kind::kVariable);
}

void* DeferredModule::holder_of(const ptx::Program* program, const char* name, Kind kind) {
  if (program == nullptr) {
    if (whole_ == nullptr) whole_ = load_whole("the whole module of " + readable(name));
    return whole_;
  }
  const auto symbol = program->find(name, kind);
  if (symbol) return loaded_piece(*program, *symbol);
  // A runtime looks up every variable at the start, whether the program will use it or not.
  if (kind != Kind::kKernel) throw DriverError(driver_result::kNotFound);
  log::say_once(log::Level::kError, absence_of("kernel", readable(name)));
  throw DriverError(driver_result::kNoCodeForGpu);
}

void* DeferredModule::load_whole(const std::string& what) {
  if (!code_.is_retargeted()) return load_and_keep(code_.wrapper(), what);
  try {
    return load_and_keep(EmbeddedCode::Rewritten(code_, code_.texts()).wrapper(), what);
  } catch (const ptx::NotUnderstood&) {
    throw DriverError(driver_result::kInvalidImage);
  }
}

void* DeferredModule::loaded_piece(const ptx::Program& program, ptx::SymbolId wanted) {
  const ptx::SymbolId piece = program.piece_of(wanted);
  if (const auto known = pieces_.find(piece); known != pieces_.end()) return known->second;
  const std::string name = readable(program.name_of(wanted));
  void* module = nullptr;
  try {
    module = load_piece(program, program.cut(piece), name);
  } catch (const DriverError& error) {
    // These results blame the code, and our cut may be at fault. Only this piece is taken from the
    // whole, so nothing comes to exist twice.
    if (error.result < driver_result::kInvalidImage || error.result > driver_result::kLinkFailed)
      throw;
    log::say(log::Level::kInfo, name, " does not compile by itself (CUDA error ", error.result,
             ")");
    // It uses what only the marked GPU has.
    if (code_.is_retargeted() && ptx::count_kernels(program.cut(piece).objects.front()).special > 0)
      throw DriverError(driver_result::kNoCodeForGpu);
    if (whole_ == nullptr)
      whole_ = load_piece(program, program.whole(), "the whole module of " + name);
    module = whole_;
  }
  fill_addresses(program, piece, module);
  return pieces_[piece] = module;
}

void* DeferredModule::load_piece(const ptx::Program& program, const ptx::Piece& piece,
                                 const std::string& what) {
  void* module = load_and_keep(EmbeddedCode::Rewritten(code_, piece.objects).wrapper(), what);
  for (const ptx::SymbolId variable : piece.moved)
    point_at(memory_of(program, variable), module, ptx::Program::address_holder(variable));
  return module;
}

void* DeferredModule::load_and_keep(const fat_binary::Wrapper* wrapper, const std::string& what) {
  modules_.reserve(modules_.size() + 1);
  return modules_.emplace_back(
      load_module(concat(what, " in ", file().filename()), [wrapper](void** module) {
        return load_registered_code(loaded_driver(), module, *wrapper);
      }));
}

void* DeferredModule::memory_of(const ptx::Program& program, ptx::SymbolId variable) {
  if (const auto known = moved_.find(variable); known != moved_.end()) return known->second;
  const ptx::Contents& contents = *program.moved_contents(variable);
  void* memory = nullptr;
  check_driver(loaded_driver().cuMemAlloc_v2(&memory, contents.size));
  std::unique_ptr<void, int (*)(void*)> owner(memory, loaded_driver().cuMemFree_v2);
  fill_memory(memory, contents.size, contents.first_bytes);
  moved_[variable] = memory;
  return owner.release();
}

void DeferredModule::fill_addresses(const ptx::Program& program, ptx::SymbolId piece,
                                    void* module) {
  for (ptx::SymbolId variable = 0; variable < program.symbol_count(); ++variable) {
    const ptx::Contents* contents = program.moved_contents(variable);
    if (contents == nullptr || !contents->holds_addresses || program.piece_of(variable) != piece)
      continue;
    Memory original;
    check_driver(loaded_driver().cuModuleGetGlobal_v2(&original.address, &original.size, module,
                                                      program.name_of(variable).c_str()));
    copy_memory(memory_of(program, variable), original.address, contents->size);
  }
}

}  // namespace cudnn_shim::jit
