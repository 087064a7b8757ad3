// The one walker over fat binaries, in a file or in memory.
#pragma once

#include <functional>
#include <optional>

#include "code/module.h"

namespace cudnn_shim {

inline constexpr std::size_t kMostModules = 100'000;

// A range of bytes. It is read through a function, because files are never mapped.
struct ByteSpan {
  std::function<void(void* target, std::uint64_t offset, std::uint64_t bytes)> read;
  std::uint64_t start;
  std::uint64_t end;
};

// The first `most` modules. Nothing if they are damaged, or more than kMostModules.
std::optional<std::vector<Module>> walk_modules(const ByteSpan& bytes, std::size_t most);

// The one that starts at this address, from which its offsets count. Nothing if none does.
std::optional<Module> module_at(const char* address);

}  // namespace cudnn_shim
