// What is done with a file that may hold GPU code, before its constructors run.
#pragma once

#include <link.h>

// Two of our libraries have the hook, and only the first one's is called. Each of them exports one
// of these, so the other's is null unless that is loaded too.
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void cudnn_shim_check_mask(const char* path) noexcept;
[[gnu::weak]] void cudnn_shim_check_libraries(const char* path, const link_map* object) noexcept;
}
#pragma GCC visibility pop
