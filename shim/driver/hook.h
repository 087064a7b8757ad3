// A typed hook on a function that a program has looked up.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>
#include <utility>

#include "shim/gpu/driver.h"

namespace cudnn_shim::preload {

// A handler takes this, and then the call's arguments. It may throw.
template <class... Arguments>
struct Original {
  int operator()(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  }

  void* address;
  const void* caller;
};

// The driver, the runtime and NVRTC have one function several times over, in twins and in copies.
// So a handler has a few entries, each of which remembers its original.
template <auto Handler, std::size_t Count = 8, class = decltype(+Handler)>
class Hook;

template <auto Handler, std::size_t Count, class... Arguments>
class Hook<Handler, Count, int (*)(Original<Arguments...>, Arguments...)> {
 public:
  // What to hand out in place of the original. Null when all entries are taken.
  static void* around(void* original) {
    return free_entry_for(original, std::make_index_sequence<Count>());
  }

  [[gnu::noinline]] static int call(void* original, const void* caller, Arguments... arguments) {
    if (original == nullptr) return driver_result::kNotInitialized;
    try {
      return Handler({original, caller}, arguments...);
    } catch (const DriverError& error) {
      return error.result;
    } catch (const std::exception&) {
      return driver_result::kOutOfMemory;
    }
  }

 private:
  template <std::size_t Index>
  static int entry(Arguments... arguments) {
    return call(originals_[Index], __builtin_return_address(0), arguments...);
  }

  template <std::size_t... Index>
  static void* free_entry_for(void* original, std::index_sequence<Index...> /*all*/) {
    constexpr std::array kEntries{entry<Index>...};
    for (std::size_t i = 0; i < Count; ++i) {
      void* held = nullptr;
      if (originals_[i].compare_exchange_strong(held, original) || held == original)
        return reinterpret_cast<void*>(kEntries[i]);
    }
    return nullptr;
  }

  static constinit inline std::array<std::atomic<void*>, Count> originals_{};
};

// A process may hold many runtimes and NVRTCs.
template <auto Handler>
using LibraryHook = Hook<Handler, 16>;

struct HookRow {
  std::string_view name;
  void* (*around)(void* original);
};

// Null if there is none. A row serves every version of its function, and every twin.
inline const HookRow* row_for(std::string_view name, std::span<const HookRow> rows) {
  for (const HookRow& row : rows) {
    if (row.name == name.substr(0, name.find('_'))) return &row;
  }
  return nullptr;
}

}  // namespace cudnn_shim::preload
