// A module of machine code for older GPUs, of which we lift what is used.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "shim/jit/held_module.h"
#include "shim/jit/lifter.h"

namespace cudnn_shim::jit {

// It belongs to the context that is current when it is made. Everything here throws DriverError.
class LiftedModule final : public HeldModule {
 public:
  // `code` is a fat binary or a cubin. Null unless it has a source for the current GPU and no code
  // that runs there. Unless it `lasts` as long as the module, what is needed of it is copied.
  static std::unique_ptr<LiftedModule> of(const char* code, bool lasts, const void* owner);

  LiftedModule(const void* owner, const char* code, std::string_view image, bool lasts);
  LiftedModule(const LiftedModule&) = delete;
  LiftedModule& operator=(const LiftedModule&) = delete;
  ~LiftedModule() override;

  void* load(HeldKernel& kernel) override;
  Memory variable(const char* name) override;
  void* holder_of_reference(const char* name) override;
  std::optional<int> attribute(int which) override;
  void abandon() override;

 private:
  class Use;

  void read_source();
  void* unless_refused(const std::string& name, const std::function<void*()>& load);
  void* load_lifted(const std::string& name);
  void* kernels_with_references();

  const char* const code_;  // null if it does not last
  const std::string copy_;
  const std::string_view image_;
  const Context context_;

  // What the source says, once it has been read.
  bool is_read_ = false;
  std::string group_;
  int architecture_ = 0;
  int virtual_architecture_ = 0;
  std::set<std::uint64_t> kernels_in_source_;  // by the hashes of their names
  std::set<std::string> with_references_;
  std::map<std::string, Memory> variables_;

  void* memory_ = nullptr;
  void* holder_ = nullptr;
  std::vector<void*> modules_;
  std::map<std::string, std::string> refusals_;  // by kernel; "" is for all of them
};

}  // namespace cudnn_shim::jit
