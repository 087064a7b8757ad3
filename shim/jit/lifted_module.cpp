#include "shim/jit/lifted_module.h"

#include <cstring>

#include "capability/gpu/module_loading.h"
#include "capability/lifting/sources.h"
#include "code/fat_binary.h"
#include "code/walker.h"
#include "lift/joining.h"
#include "lift/lift.h"
#include "shim/jit/gpu.h"
#include "support/text.h"

namespace cudnn_shim::jit {

// The context comes before the lock: in a forked child it fails, and the lock may be held.
class LiftedModule::Use {
 public:
  explicit Use(LiftedModule& module) : in_context_(module.context_), lock_(module.mutex_) {
    module.unless_refused("", [&module] {
      if (!module.is_read_) module.read_source();
      return nullptr;
    });
  }

 private:
  InContext in_context_;
  OutsideCapture outside_capture_;
  std::lock_guard<std::mutex> lock_;
};

std::unique_ptr<LiftedModule> LiftedModule::of(const char* code, bool lasts, const void* owner) {
  const std::optional<Module> module = module_at(code);
  const std::optional<Module> bare = module ? module : cubin_at(code);
  const Version capability = current_capability();
  const DeviceImage* source = bare && bare->fate_on(capability) == Fate::kDead
                                  ? source_to_lift(bare->images, capability)
                                  : nullptr;
  if (source == nullptr) return nullptr;
  std::string_view image(code, bare->size);
  if (module) {
    fat_binary::ImageHeader header;
    const char* start = code + module->image_offsets[source - bare->images.data()];
    std::memcpy(&header, start, sizeof(header));
    image = {start, header.header_size + header.payload_size};
  }
  return std::make_unique<LiftedModule>(owner, code, image, lasts);
}

LiftedModule::LiftedModule(const void* owner, const char* code, std::string_view image, bool lasts)
    : HeldModule(owner),
      code_(lasts ? code : nullptr),
      copy_(lasts ? "" : image),
      image_(lasts ? image : copy_),
      context_(current_context()) {}

LiftedModule::~LiftedModule() {
  for (void* module : modules_) loaded_driver().cuModuleUnload(module);
  if (memory_ != nullptr) loaded_driver().cuMemFree_v2(memory_);
}

void LiftedModule::abandon() {
  modules_.clear();
  memory_ = nullptr;
}

// A program that is allowed to go on may ask for the same kernel at every step.
void* LiftedModule::unless_refused(const std::string& name, const std::function<void*()>& load) {
  if (refusals_.contains(name)) throw NotLifted(refusals_[name]);
  try {
    return load();
  } catch (const NotLifted& refusal) {
    refusals_[name] = refusal.reason;
    throw;
  }
}

void LiftedModule::read_source() try {
  if (code_ != nullptr) require_own(code_);
  const std::string cubin = cubin_of_image(std::string(image_));
  const lift::SourceModule source(cubin);
  architecture_ = source.cubin().architecture();
  virtual_architecture_ = source.cubin().virtual_architecture();
  for (const std::uint32_t kernel : source.kernels())
    kernels_in_source_.insert(fnv_hash(source.cubin().symbols()[kernel].name));
  for (const std::uint32_t kernel : lift::kernels_with_references(source))
    with_references_.emplace(source.cubin().symbols()[kernel].name);
  const lift::Variables variables = source.variables();
  if (variables.size > 0 && memory_ == nullptr)
    check_driver(loaded_driver().cuMemAlloc_v2(&memory_, variables.size));
  if (variables.size > 0)
    fill_memory(memory_, variables.size,
                variables.first_bytes_at(reinterpret_cast<std::uintptr_t>(memory_)));
  for (const auto& [name, offset, size] : variables.named)
    variables_[std::string(name)] = {static_cast<char*>(memory_) + offset, size};
  is_read_ = true;
} catch (const lift::Refusal& refusal) {
  throw NotLifted(concat("its module cannot be lifted, for ", refusal.what(),
                         ". Use a build for this GPU, which `shimcheck scan` may name"));
} catch (const BadCubin& problem) {
  throw NotLifted(concat("its module ", problem.what(), ". Install the program again"));
} catch (const BadFile& problem) {
  throw NotLifted(concat("its file ", problem.what(), ". Install the program again"));
}

void* LiftedModule::load_lifted(const std::string& name) {
  return unless_refused(name, [&] {
    const std::string what =
        concat(name == kKernelsWithReferences ? "the kernels with textures" : readable(name),
               " in ", file().filename());
    if (group_.empty()) group_ = group_of_image(image_);
    const std::string ptx = lifted_text({group_, name}, image_, architecture_, what);
    modules_.reserve(modules_.size() + 1);
    void* module = modules_.emplace_back(load_module(what, [&ptx](void** loaded) {
      return load_ptx(loaded_driver(), loaded, ptx.c_str(), lift::optimization_level_for(ptx));
    }));
    point_at(memory_, module, std::string(lift::kVariablesPointer));
    return module;
  });
}

void* LiftedModule::kernels_with_references() {
  if (holder_ == nullptr) holder_ = load_lifted(kKernelsWithReferences);
  return holder_;
}

void* LiftedModule::load(HeldKernel& kernel) {
  const Use use(*this);
  if (void* loaded = kernel.function) return loaded;
  if (!kernels_in_source_.contains(fnv_hash(kernel.name)))
    throw DriverError(driver_result::kNotFound);
  const Driver& driver = loaded_driver();
  void* function = nullptr;
  if (!with_references_.contains(kernel.name)) {
    check_driver(driver.cuModuleGetFunction(&function, load_lifted(kernel.name), kernel.name));
  } else if (driver.cuModuleGetFunction(&function, kernels_with_references(), kernel.name) != 0) {
    load_lifted(kernel.name);  // it was left out, and this tells why
    throw DriverError(driver_result::kNoCodeForGpu);
  }
  return note_loaded(kernel, function);
}

// A runtime looks up every variable at the start, whether the program will use it or not.
LiftedModule::Memory LiftedModule::variable(const char* name) {
  try {
    const Use use(*this);
    if (variables_.contains(name)) return variables_[name];
  } catch (const NotLifted&) {
    // The launch of a kernel will say why.
  }
  throw DriverError(driver_result::kNotFound);
}

void* LiftedModule::holder_of_reference(const char* /*name*/) {
  try {
    const Use use(*this);
    return kernels_with_references();
  } catch (const NotLifted&) {
    throw DriverError(driver_result::kNotFound);
  }
}

// CUB and Thrust choose the sizes of their tiles by these.
std::optional<int> LiftedModule::attribute(int which) {
  constexpr int kPtxVersion = 5;
  constexpr int kBinaryVersion = 6;
  if (which == kPtxVersion && virtual_architecture_ != 0) return virtual_architecture_;
  if (which == kPtxVersion || which == kBinaryVersion) return architecture_;
  return std::nullopt;
}

}  // namespace cudnn_shim::jit
