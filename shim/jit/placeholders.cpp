#include "shim/jit/placeholders.h"

#include <sys/mman.h>

#include <algorithm>

#include "capability/elf/device_code.h"
#include "capability/gpu/machine.h"
#include "capability/lifting/sources.h"
#include "capability/search/process.h"
#include "code/embedded_code.h"
#include "code/walker.h"
#include "shim/jit/calls.h"
#include "shim/jit/placeholder_code.h"
#include "shim/jit/roaming_module.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"
#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::jit {
namespace {

// The modules of a file that cannot be served share one, so that the driver compiles fewer. They
// last as long as the process.
struct Placeholder {
  Placeholder(std::unique_ptr<HeldModule> held, const Placeholder* before)
      : older(before),
        number(before != nullptr ? before->number + 1 : 0),
        code(number),
        module(std::move(held)) {}

  const Placeholder* older;
  int number;
  mutable PlaceholderCode code;
  std::unique_ptr<HeldModule> module;
  mutable std::atomic<void*> last_handle{nullptr};
};

constinit std::atomic<const Placeholder*> newest_placeholder{nullptr};
constinit std::atomic<bool> are_needed{false};
constinit Once<const Machine> started_machine;
constinit const std::string* pattern = nullptr;  // under the ForkSafeLock

const Placeholder& new_placeholder(std::unique_ptr<HeldModule> module) {
  const ForkSafeLock lock;
  const auto* made = new Placeholder(std::move(module), newest_placeholder);
  if (pattern != nullptr) made->code.add_machine_code(*pattern);
  return *(newest_placeholder = made);
}

const Placeholder* first_placeholder(const std::function<bool(const Placeholder&)>& is_wanted) {
  const Placeholder* each = newest_placeholder;
  while (each != nullptr && !is_wanted(*each)) each = each->older;
  return each;
}

// The pages stay writable. In an old program they may hold its code too.
bool make_writable(std::span<fat_binary::Wrapper> wrappers, const Elf64_Shdr& section) {
  const auto start = reinterpret_cast<std::uintptr_t>(wrappers.data());
  const std::uintptr_t page = start - start % static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  return mprotect(reinterpret_cast<void*>(page), start - page + wrappers.size_bytes(),
                  PROT_READ | PROT_WRITE | ((section.sh_flags & SHF_WRITE) != 0 ? 0 : PROT_EXEC)) ==
         0;
}

// Those of the wrappers' modules that are objects of relocatable code, and then a null. A linked
// module gets this list only when the file's constructors run.
std::vector<const char*> objects_among(std::span<const fat_binary::Wrapper> wrappers,
                                       const ElfFile& file, const link_map& object) {
  std::vector<const char*> objects;
  const Elf64_Shdr* section = file.section("__nv_relfatbin");
  for (const fat_binary::Wrapper& wrapper : wrappers) {
    const auto address = reinterpret_cast<std::uintptr_t>(wrapper.module) - object.l_addr;
    if (section != nullptr && address - section->sh_addr < section->sh_size)
      objects.push_back(wrapper.module);
  }
  objects.push_back(nullptr);
  return objects;
}

void place_holders_in(const Path& path, const link_map& object, const Machine& machine) {
  if (machine.gpus.empty() || is_nvidia_library(path.filename().native())) return;
  const ElfFile file(path);
  const Elf64_Shdr* section = file.section(".nvFatBinSegment");
  if (section == nullptr || !file.is_loaded_as(object)) return;
  const std::span wrappers(reinterpret_cast<fat_binary::Wrapper*>(object.l_addr + section->sh_addr),
                           section->sh_size / sizeof(fat_binary::Wrapper));
  const auto on_all_gpus = [&machine](const auto& holds) {
    return std::ranges::all_of(machine.gpus, holds, &Gpu::capability);
  };
  std::optional<bool> defers_file;
  const auto is_deferred = [&](const fat_binary::Wrapper& wrapper) {
    if (wrapper.objects != nullptr || !defers_ptx() || !on_all_gpus([&](Version gpu) {
          return EmbeddedCode::needing_compilation(&wrapper, gpu).has_value();
        }))
      return false;
    if (!defers_file)
      defers_file =
          is_deferred_by_placeholders(file, read_modules(file), machine.gpus[0].capability);
    return *defers_file;
  };
  const Placeholder* shared = nullptr;
  bool is_writable = false;
  const std::vector<const char*> objects = objects_among(wrappers, file, object);
  for (fat_binary::Wrapper& wrapper : wrappers) {
    if (std::ranges::count(objects, wrapper.module) != 0 || is_placeholder(wrapper.module))
      continue;
    fat_binary::Wrapper listed = wrapper;
    if (listed.version == fat_binary::kRelocatableVersion && listed.objects != nullptr &&
        *listed.objects == nullptr)
      listed.objects = objects.data();
    const bool is_dead = on_all_gpus([&](Version gpu) { return is_dead_on(listed, gpu); });
    const auto has_no_source = [&wrapper](Version gpu) {
      return source_to_lift(module_at(wrapper.module)->images, gpu) == nullptr;
    };
    const auto is_retargeted = [&wrapper](const Gpu& gpu) {
      return EmbeddedCode::retargeted(&wrapper, gpu.capability).has_value();
    };
    const bool is_served = is_dead ? std::ranges::any_of(machine.gpus, is_retargeted) ||
                                         (lifts_kernels() && !on_all_gpus(has_no_source))
                                   : is_deferred(wrapper);
    if (!is_served && !(is_dead && stops_dead_kernels())) continue;
    if (!is_writable && !make_writable(wrappers, *section)) return;
    is_writable = true;
    if (!is_served && shared == nullptr)
      shared = &new_placeholder(std::make_unique<HeldModule>(&wrapper));
    const Placeholder& placeholder =
        is_served ? new_placeholder(std::make_unique<RoamingModule>(wrapper)) : *shared;
    wrapper = {.module = placeholder.code.module()};
  }
}

}  // namespace

void note_need_of_placeholders() { are_needed = true; }

void place_holders_if_needed() {
  if (!are_needed || started_machine.peek() != nullptr ||
      !(defers_ptx() || lifts_kernels() || stops_dead_kernels()))
    return;
  const PostponedCancellation postponed;
  const Machine& machine = started_machine.get(probe_machine);
  for (const auto& [file, object] : loaded_objects()) {
    try {
      place_holders_in(file, *object, machine);
    } catch (const BadFile&) {
      // Nothing is changed in a file that we cannot read.
    }
  }
}

void place_holders_in_late_file(const Path& file, const link_map& object) {
  if (const Machine* machine = started_machine.peek()) place_holders_in(file, object, *machine);
}

void precompile_placeholders(Context context) {
  // Fewer take no longer to compile than the pattern and its trial.
  constexpr int kLeastWorthIt = 8;
  static constinit std::atomic<bool> was_tried{false};
  const Placeholder* newest = newest_placeholder;
  if (newest == nullptr || newest->number < kLeastWorthIt || was_tried.exchange(true)) return;
  const PostponedCancellation postponed;
  const InContext in_context(context);
  const OutsideCapture outside_capture;
  const std::optional<std::string> compiled =
      PlaceholderCode::compile_pattern(loaded_driver(), current_capability());
  if (!compiled) return;
  const ForkSafeLock lock;
  pattern = new std::string(*compiled);
  for (const Placeholder* each = newest_placeholder; each != nullptr; each = each->older)
    each->code.add_machine_code(*pattern);
}

const char* placeholder_for(std::unique_ptr<HeldModule> module) {
  return new_placeholder(std::move(module)).code.module();
}

bool is_placeholder(const char* module) {
  return first_placeholder(
             [module](const Placeholder& each) { return each.code.module() == module; }) != nullptr;
}

// A handle may have been used again for another module, so the driver is always asked.
HeldModule* module_behind_placeholder(void* handle,
                                      const std::function<bool(const char*)>& has_kernel) {
  const Placeholder* found = first_placeholder([&](const Placeholder& each) {
    return each.last_handle == handle && has_kernel(each.code.mark());
  });
  if (found == nullptr)
    found =
        first_placeholder([&](const Placeholder& each) { return has_kernel(each.code.mark()); });
  if (found == nullptr) return nullptr;
  found->last_handle = handle;
  return found->module.get();
}

bool was_placeholder(void* handle) {
  return first_placeholder(
             [handle](const Placeholder& each) { return each.last_handle == handle; }) != nullptr;
}

}  // namespace cudnn_shim::jit
