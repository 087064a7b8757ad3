// A runtime that cannot load a module fails its launches without a call to the driver, where we
// could see them. From CUDA 11.2 on we cannot stand in for the driver's loader either. So each dead
// module is exchanged, in memory, for a small one that loads anywhere and tells whose place it
// holds. So is each module of a file with much PTX.
#pragma once

#include <link.h>

#include <functional>
#include <memory>

#include "shim/jit/held_module.h"

namespace cudnn_shim::jit {

// The process has such a runtime.
void note_need_of_placeholders();
// Once the driver has started, in all of the program's own files that are loaded.
void place_holders_if_needed();
// In a file that is loaded after that.
void place_holders_in_late_file(const Path& file, const link_map& object);

// Gives all of them machine code for the GPU of this context, if it is the first.
void precompile_placeholders(Context context);

// The code to load in its place.
const char* placeholder_for(std::unique_ptr<HeldModule> module);

bool is_placeholder(const char* module);
// `has_kernel` asks a loaded module about a name. Null if that is no placeholder.
HeldModule* module_behind_placeholder(void* handle,
                                      const std::function<bool(const char*)>& has_kernel);
// Whether that has been found of this handle. It asks nothing of the driver.
bool was_placeholder(void* handle);

}  // namespace cudnn_shim::jit
