#include "shim/driver/definitions.h"

#include <span>

#include <dlfcn.h>

#include "support/postponed_cancellation.h"

namespace cudnn_shim::preload {

// dlsym may be hooked, by us among others, but dlvsym is not.
void* next_definition(const char* name) {
  const auto real =
      reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  // Not a tail call: RTLD_NEXT counts from the caller.
  void* volatile found = real(RTLD_NEXT, name);
  return found;
}

// Not by dladdr, which also searches all of a file's symbols.
bool are_in_one_file(const void* a, const void* b) {
  const auto count_held = [](dl_phdr_info* object, std::size_t /*size*/, void* addresses) {
    int held = 0;
    for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      for (const void* address : *static_cast<std::array<const void*, 2>*>(addresses)) {
        const Elf64_Addr offset = reinterpret_cast<Elf64_Addr>(address) - object->dlpi_addr;
        held += int{segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz};
      }
    }
    return held;
  };
  std::array both{a, b};
  return dl_iterate_phdr(count_held, &both) == 2;
}

bool is_ours(const void* address) {
  return are_in_one_file(address, reinterpret_cast<void*>(&is_ours));
}

void* definition_seen_from(const Path& file, const char* name) {
  void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* found = dlsym(handle, name);
  dlclose(handle);
  return found != nullptr && !is_ours(found) ? found : nullptr;
}

// RTLD_NEXT misses a runtime that came with a plug-in, and a caller that ended in a jump has left
// the address of its own caller.
void* linked_definition(const char* name, const void* caller) noexcept {
  const PostponedCancellation postponed;
  void* found = nullptr;
  try {
    found = definition_seen_from(file_containing(caller), name);
    if (found == nullptr) found = next_definition(name);
    for (const Path& object : found == nullptr ? this_process().loaded : std::vector<Path>()) {
      if (found == nullptr) found = definition_seen_from(object, name);
    }
  } catch (const std::exception&) {
    return nullptr;
  }
  dlerror();
  return found;
}

}  // namespace cudnn_shim::preload
