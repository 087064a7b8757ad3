// Memory for a child's variables, where malloc may not be called.
#pragma once

#include <alloca.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

namespace cudnn_shim::preload {

// A child of vfork that calls exec leaves these in its parent, whose thread it shares.
struct Mapped {
  Mapped* older;
  std::size_t bytes;
  pid_t owner;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Mapped* newest_mapped = nullptr;

inline void unmap_newest() {
  Mapped* newest = newest_mapped;
  newest_mapped = newest->older;
  munmap(newest, newest->bytes);
}

// Gives what `use` does with so many bytes. They are on the stack only if they are few, since a
// thread's may be small, or if there is no other memory.
template <class Use>
[[gnu::noinline]] int with_room(std::size_t bytes, Use use) {
  constexpr std::size_t kMostOnStack = 6 << 10;
  if (bytes <= kMostOnStack) return use(alloca(bytes));
  while (newest_mapped != nullptr && newest_mapped->owner != getpid()) unmap_newest();
  const std::size_t whole = sizeof(Mapped) + bytes;
  auto* mapped = static_cast<Mapped*>(
      mmap(nullptr, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mapped == MAP_FAILED) return use(alloca(bytes));
  *mapped = {newest_mapped, whole, getpid()};
  newest_mapped = mapped;
  const int result = use(mapped + 1);
  unmap_newest();
  return result;
}

}  // namespace cudnn_shim::preload
