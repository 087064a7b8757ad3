// A runtime looks the driver's functions up, and gets ours. An old one loads its modules through a
// table from cuGetExportTable, and gets a copy with our loaders.
#include <algorithm>
#include <cstring>

#include "capability/elf/elf_file.h"
#include "capability/gpu/module_loading.h"
#include "shim/core/process/rebinding.h"
#include "shim/driver/definitions.h"
#include "shim/driver/interposer.h"
#include "shim/guard/start_hook.h"
#include "shim/jit/calls.h"
#include "shim/jit/libraries.h"
#include "shim/jit/lifted_mask.h"
#include "shim/jit/loaders.h"
#include "shim/jit/placeholders.h"
#include "shim/nvrtc/lowering.h"
#include "support/log.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;
using preload::LookUp;

// Runtimes that know this one, from CUDA 11.2 on, refuse any table but the driver's own.
constexpr std::string_view kSignOfNewRuntime = "cuMemAllocAsync";
// Those that know this one, from CUDA 11.0 on, have a function that hands out a kernel's handle.
constexpr std::string_view kSignOfRevealer = "cuCtxResetPersistingL2Cache";

// A file with a runtime inside calls that past our hook, and then could take our handle to the
// driver.
bool links_the_driver(const Path& file) {
  return std::ranges::count(linkage_or_nothing(file).needed, kDriverSoname) != 0;
}

// A runtime looks all of its functions up, and then asks for the table, on one thread.
struct Asker {
  const void* caller = nullptr;
  bool launches_through_us = false;
  bool must_get_the_drivers_table = false;
};
constinit thread_local Asker asker;

int load_at_once(void** module, Code code) {
  return load_registered_code(loaded_driver(), module, *code);
}

// Empty if it is not the table that we know.
std::vector<void*> copy_with_our_loaders(void* const* table) {
  using namespace loaders_table;
  if (!has_known_size(table)) return {};
  std::vector<void*> copy(table, table + reinterpret_cast<size_t>(table[0]) / sizeof(void*));
  for (const size_t slot : {kLoader, kBindingLoader}) {
    if (!preload::are_in_one_file(table[slot], reinterpret_cast<void*>(bare_driver().cuInit)))
      return {};
    copy[slot] = slot == kLoader ? Hook<load_or_hold>::around(table[slot])
                                 : Hook<load_or_hold_unless_binding>::around(table[slot]);
    if (copy[slot] == nullptr) return {};
  }
  return copy;
}

int get_table(Original<void* const**, const void*> original, void* const** table,
              const void* identifier) {
  check_driver(original(table, identifier));
  if (std::memcmp(identifier, loaders_table::kIdentifier, sizeof(loaders_table::kIdentifier)) != 0)
    return driver_result::kSuccess;
  const Asker runtime = std::exchange(asker, {});
  if (!runtime.launches_through_us || runtime.must_get_the_drivers_table ||
      !(defers_ptx() || lifts_kernels() || stops_dead_kernels()))
    return driver_result::kSuccess;
  static constinit Once<const std::vector<void*>> ours;
  const std::vector<void*>& copy = ours.get(
      [table] { return copy_with_our_loaders(*table); },
      [](const std::vector<void*>& made) {
        if (made.empty() && defers_ptx())
          log::say(
              log::Level::kWarn,
              "this driver loads modules in a way that the shim does not know, so the program "
              "compiles all of its PTX at the start. `shimcheck warm` does that ahead of time");
      });
  if (copy.empty()) note_need_of_placeholders();
  if (!copy.empty()) *table = copy.data();
  return driver_result::kSuccess;
}

constexpr preload::HookRow kOtherRows[] = {
    {"cuGetExportTable", Hook<get_table>::around},
    {"cudaGetFuncBySymbol", preload::LibraryHook<reveal_kernel>::around},
};

void note_sign(std::string_view name, const void* caller) {
  const Path file = file_containing(caller);
  if (name == kSignOfRevealer && !links_the_driver(file)) return;
  asker.must_get_the_drivers_table = true;
  if (serves_the_program(file.filename().native()) && !is_shim(file)) note_need_of_placeholders();
}

// Null to leave the function as it is.
void* hook_for(const LookUp& look_up) {
  const std::string_view name = look_up.name;
  if (name == kDeferringLoader) {
    bare_driver();
    return Hook<load_or_hold>::around(reinterpret_cast<void*>(&load_at_once));
  }
  const bool is_sign = name == kSignOfNewRuntime || name == kSignOfRevealer;
  note_program_for_mask();
  if (void* mask = mask_for(look_up)) return mask;
  const preload::HookRow* row = preload::row_for(name, driver_rows());
  if (row == nullptr) row = preload::row_for(name, graph_rows());
  if (row == nullptr) row = preload::row_for(name, loader_rows());
  if (row == nullptr) row = preload::row_for(name, library_rows());
  if (look_up.is_through_driver) {
    note_need_of_placeholders();
    return row != nullptr && look_up.original != nullptr ? row->around(look_up.original) : nullptr;
  }
  if (row == nullptr) row = preload::row_for(name, kOtherRows);
  if (row == nullptr) row = preload::row_for(name, nvrtc::hook_rows());
  if (row == nullptr && !is_sign) return nullptr;
  if (!preload::are_in_one_file(asker.caller, look_up.caller)) asker = {look_up.caller};
  if (is_sign) note_sign(name, look_up.caller);
  if (is_sign || look_up.original == nullptr || preload::is_ours(look_up.original)) return nullptr;
  void* hook = row->around(look_up.original);
  if (hook == nullptr) asker.must_get_the_drivers_table = true;
  if (name == "cuLaunchKernel") asker.launches_through_us = true;
  return hook;
}

// A file that is opened with RTLD_DEEPBIND would pass our dlsym by, and so would all files if this
// one was loaded late.
void lead_to_interposer(const link_map& object) {
  void* first = dlsym(RTLD_DEFAULT, "dlsym");
  void* own = reinterpret_cast<void*>(&dlsym);
  void* target = first == reinterpret_cast<void*>(preload::next_dlsym()) ? own : first;
  rebind_imports(const_cast<link_map*>(&object),
                 [target](std::string_view name) { return name == "dlsym" ? target : nullptr; });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int cudaGetFuncBySymbol(KernelHandle* kernel,
                                                                  const void* stub) {
  const void* caller = __builtin_return_address(0);
  return preload::LibraryHook<reveal_kernel>::call(preload::linked_definition(__func__, caller),
                                                   caller, kernel, stub);
}

}  // namespace cudnn_shim::jit

namespace cudnn_shim::preload {

extern "C" void* cudnn_shim_hook_for_jit(const LookUp& look_up) noexcept {
  try {
    if (void* hook = jit::hook_for(look_up)) return hook;
  } catch (const std::exception&) {
    jit::asker.must_get_the_drivers_table = true;
  }
  return look_up.original;
}

extern "C" void cudnn_shim_check_kernels(const char* path, const link_map* object) noexcept {
  const PostponedCancellation postponed;
  try {
    if (!serves_the_program(Path(path).filename().native())) return;
    jit::lead_to_interposer(*object);
    jit::place_holders_in_late_file(path, *object);
    jit::note_file_for_mask(file_containing(object->l_ld));
    jit::mask_linked_queries();
  } catch (const std::exception&) {
    // Nothing is changed in a file that we cannot read.
  }
}

}  // namespace cudnn_shim::preload
