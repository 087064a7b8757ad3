// The functions that a program would have reached without our hooks.
#pragma once

#include "capability/search/process.h"

namespace cudnn_shim::preload {

// The one after this file's own. It never allocates.
void* next_definition(const char* name);

bool are_in_one_file(const void* a, const void* b);
// Whether the address is in this very file.
bool is_ours(const void* address);

// In a loaded file or in what it links. Null if there is none.
void* definition_seen_from(const Path& file, const char* name);
// What a linked call from that address would have reached. Null if there is none.
void* linked_definition(const char* name, const void* caller) noexcept;

}  // namespace cudnn_shim::preload
