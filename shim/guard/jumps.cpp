#include "shim/guard/jumps.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <system_error>

#include "capability/startup/static_copies.h"

namespace cudnn_shim::preload {
namespace {

// Only the shortest jump fits every function, and it reaches 2 GiB. So it leads to one of these.
class Relay {
 public:
  explicit Relay(const Jump& jump) {
    if (jump.argument != nullptr) append("\x48\xbf", jump.argument);  // movabs $argument, %rdi
    append("\x49\xbb", jump.to);                                      // movabs $to, %r11
    std::memcpy(&code_[size_], "\x41\xff\xe3", 3);                    // jmp *%r11
  }

 private:
  void append(const char* opcode, const void* operand) {
    std::memcpy(&code_[size_], opcode, 2);
    std::memcpy(&code_[size_ + 2], &operand, sizeof(operand));
    size_ += 2 + sizeof(operand);
  }

  unsigned char code_[31] = {};
  unsigned char size_ = 0;
};

struct Unmap {
  std::size_t bytes;
  void operator()(void* memory) const { munmap(memory, bytes); }
};
using Mapping = std::unique_ptr<void, Unmap>;

Mapping map_within_reach(std::uintptr_t first, std::uintptr_t last, std::size_t bytes) {
  constexpr std::uintptr_t kReach = INT32_MAX - (1U << 20U);
  constexpr std::uintptr_t kStep = 2U << 20U;
  // From below, since a program's heap grows into what lies above it.
  const std::uintptr_t lowest = std::max(last, kReach + kStep) - kReach;
  for (std::uintptr_t hint = lowest + kStep; hint + bytes < first + kReach; hint += kStep) {
    void* memory = mmap(reinterpret_cast<void*>(hint), bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) break;
    Mapping mapping(memory, {bytes});
    const auto place = reinterpret_cast<std::uintptr_t>(memory);
    if (place >= lowest && place + bytes < first + kReach) return mapping;
  }
  throw std::system_error(ENOMEM, std::generic_category(), "no memory is free near its code");
}

void protect(std::uintptr_t start, std::uintptr_t end, int access) {
  start -= start % static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  if (mprotect(reinterpret_cast<void*>(start), end - start, access) != 0)
    throw std::system_error(errno, std::generic_category(), "the system forbids changing its code");
}

}  // namespace

void write_jumps(std::span<const Jump> jumps) {
  if (jumps.empty()) return;
  const auto [lowest, highest] = std::minmax_element(
      jumps.begin(), jumps.end(), [](const Jump& a, const Jump& b) { return a.from < b.from; });
  const std::uintptr_t first = lowest->from;
  const std::uintptr_t end = highest->from + kJumpBytes;
  const std::size_t bytes = jumps.size() * sizeof(Relay);
  Mapping memory = map_within_reach(first, end, bytes);
  auto* relays = static_cast<Relay*>(memory.get());
  for (std::size_t i = 0; i < jumps.size(); ++i) std::construct_at(&relays[i], jumps[i]);
  const auto start = reinterpret_cast<std::uintptr_t>(relays);
  protect(start, start + bytes, PROT_READ | PROT_EXEC);

  // Asking for both at once means that a refusal comes before any change.
  protect(first, end, PROT_READ | PROT_WRITE | PROT_EXEC);
  static_cast<void>(memory.release());
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    auto* code = reinterpret_cast<unsigned char*>(jumps[i].from);
    const auto distance =
        static_cast<std::int32_t>(start + i * sizeof(Relay) - (jumps[i].from + kJumpBytes));
    code[0] = 0xe9;  // jmp distance
    std::memcpy(&code[1], &distance, sizeof(distance));
  }
  try {
    protect(first, end, PROT_READ | PROT_EXEC);
  } catch (const std::system_error&) {
    // The jumps work all the same.
  }
}

}  // namespace cudnn_shim::preload
