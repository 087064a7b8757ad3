// A runtime finds the driver's functions by dlsym, and gets ours. It loads its modules through a
// table from cuGetExportTable, and gets a copy with our loaders.
#include "shim/jit/hooks.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "capability/elf/elf_file.h"
#include "capability/gpu/module_loading.h"
#include "shim/inject/definitions.h"
#include "shim/jit/calls.h"
#include "shim/jit/gpu.h"
#include "shim/nvrtc/lowering.h"
#include "support/fork_safe_mutex.h"
#include "support/log.h"
#include "support/once.h"

namespace cudnn_shim::jit {
namespace {

constexpr std::string_view kTableGetter = "cuGetExportTable";
constexpr std::string_view kLauncher = "cuLaunchKernel";
// Runtimes that know this one, from CUDA 11.2 on, refuse any table but the driver's own.
constexpr std::string_view kSignOfNewRuntime = "cuMemAllocAsync";
// Those that know this one, from CUDA 11.0 on, have a function that hands out a kernel's handle.
constexpr std::string_view kSignOfRevealer = "cuCtxResetPersistingL2Cache";
constexpr std::string_view kRevealer = "cudaGetFuncBySymbol";

struct Hook {
  void* real = nullptr;
  Handler handler = nullptr;
};

// Each is written once, before its entry is handed out.
constinit std::array<Hook, 96> hooks;

[[gnu::noinline]] int handle(const Hook& hook, const std::array<Word, 11>& words) {
  Call call{hook.real, words};
  try {
    return hook.handler(call);
  } catch (const DriverError& error) {
    return error.result;
  } catch (const std::exception&) {
    return driver_result::kOutOfMemory;
  }
}

template <size_t Index>
int entry(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  const Hook& hook = hooks[Index];
  if (const Word function = hook.handler == launch ? loaded_function(a) : 0)
    return reinterpret_cast<decltype(&entry<0>)>(hook.real)(function, b, c, d, e, f, g, h, i, j, k);
  return handle(hook, {a, b, c, d, e, f, g, h, i, j, k});
}

// Null when all are taken.
template <size_t... Index>
void* entry_for(void* real, Handler handler, std::index_sequence<Index...> /*all*/) {
  constexpr std::array kEntries{entry<Index>...};
  ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  for (size_t i = 0; i < hooks.size(); ++i) {
    if (hooks[i].real == nullptr) hooks[i] = {real, handler};
    if (hooks[i].real == real && hooks[i].handler == handler)
      return reinterpret_cast<void*>(kEntries[i]);
  }
  return nullptr;
}

void* entry_for(void* real, Handler handler) {
  return entry_for(real, handler, std::make_index_sequence<hooks.size()>());
}

const void* file_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

// A file with a runtime inside calls that past our hook, and then could take our handle to the
// driver.
bool links_the_driver(const void* address) {
  try {
    const Linkage linkage = ElfFile(file_containing(address)).linkage();
    return std::ranges::count(linkage.needed, kDriverSoname) != 0;
  } catch (const std::exception&) {
    return true;
  }
}

// For the functions of libraries other than the driver.
Handler library_handler_for(std::string_view name) {
  return name == kRevealer ? reveal_kernel : nvrtc::handler_for(name);
}

// A runtime looks all of its functions up, and then asks for the table, on one thread.
struct Asker {
  const void* file = nullptr;
  bool launches_through_us = false;
  bool must_get_the_drivers_table = false;
};
constinit thread_local Asker asker;

int load_unless_binding(Call& call) {
  return static_cast<unsigned>(call.words[4]) == 0 ? load_or_defer(call) : call.pass_on();
}

int load_at_once(void** module, const fat_binary::Wrapper* code) {
  return load_registered_code(driver(), module, *code);
}

// Empty if it is not the table that we know.
std::vector<void*> copy_with_our_loaders(void* const* table) {
  using namespace loaders_table;
  if (!has_known_size(table)) return {};
  std::vector<void*> copy(table, table + reinterpret_cast<size_t>(table[0]) / sizeof(void*));
  for (const size_t slot : {kLoader, kBindingLoader}) {
    if (file_of(table[slot]) != file_of(reinterpret_cast<void*>(driver().cuInit))) return {};
    copy[slot] = entry_for(table[slot], slot == kLoader ? load_or_defer : load_unless_binding);
    if (copy[slot] == nullptr) return {};
  }
  return copy;
}

int get_table(Call& call) {
  must(call.pass_on());
  if (std::memcmp(call.pointer<void>(1), loaders_table::kIdentifier,
                  sizeof(loaders_table::kIdentifier)) != 0)
    return driver_result::kSuccess;
  const Asker runtime = std::exchange(asker, {});
  if (!runtime.launches_through_us || runtime.must_get_the_drivers_table || !is_wanted())
    return driver_result::kSuccess;
  void* const*& table = *call.pointer<void* const*>(0);
  static constinit Once<const std::vector<void*>> ours;
  const std::vector<void*>& copy = ours.get(
      [table] { return copy_with_our_loaders(table); },
      [](const std::vector<void*>& made) {
        if (made.empty())
          log::say(
              log::Level::kWarn,
              "this driver loads modules in a way that the shim does not know, so the program "
              "compiles all of its PTX at the start. `shimcheck warm` does that ahead of time");
      });
  if (!copy.empty()) table = copy.data();
  return driver_result::kSuccess;
}

}  // namespace

bool is_of_interest(const char* name) {
  return name == kTableGetter || std::strcmp(name, kDeferringLoader) == 0 ||
         name == kSignOfNewRuntime || name == kSignOfRevealer || handler_for(name) != nullptr ||
         library_handler_for(name) != nullptr;
}

void* hook_for(const char* name, void* real, const void* caller) noexcept {
  if (std::strcmp(name, kDeferringLoader) == 0)
    return entry_for(reinterpret_cast<void*>(&load_at_once), load_or_defer);
  const void* file = file_of(caller);
  if (preload::is_ours(caller)) return real;
  if (const Handler handler = library_handler_for(name)) {
    void* hook = real != nullptr && !preload::is_ours(real) ? entry_for(real, handler) : nullptr;
    return hook != nullptr ? hook : real;
  }
  if (asker.file != file) asker = {file};
  if (name == kSignOfNewRuntime || (name == kSignOfRevealer && links_the_driver(caller)))
    asker.must_get_the_drivers_table = true;
  if (name == kSignOfNewRuntime || name == kSignOfRevealer || real == nullptr) return real;
  void* hook = entry_for(real, name == kTableGetter ? get_table : handler_for(name));
  if (hook == nullptr) asker.must_get_the_drivers_table = true;
  if (name == kLauncher) asker.launches_through_us = true;
  return hook != nullptr ? hook : real;
}

extern "C" [[gnu::visibility("default")]] int cudaGetFuncBySymbol(Word function, Word stub) {
  void* real = preload::linked_definition(__func__, __builtin_return_address(0));
  return real != nullptr ? handle({real, reveal_kernel}, {function, stub})
                         : driver_result::kNotInitialized;
}

}  // namespace cudnn_shim::jit
