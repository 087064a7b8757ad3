// What becomes of the driver's calls that take a module or a kernel.
#pragma once

#include <string_view>

#include "shim/inject/call.h"

namespace cudnn_shim::jit {

using preload::Call;
using preload::Handler;
using preload::Word;

// Null for a function that needs none. A handler may throw DriverError.
Handler handler_for(std::string_view name);

// The handler of launches, and their short way: the driver's function behind a handle, or 0 if that
// is still to be loaded.
int launch(Call& call);
Word loaded_function(Word handle);

// For the runtime's cudaGetFuncBySymbol, whose result the program takes to the driver by itself.
int reveal_kernel(Call& call);

// For the calls that take a place for a module, and then the code that a program registered.
int load_or_defer(Call& call);

// Whether the user has left compilation to us. It starts the log.
bool is_wanted();

}  // namespace cudnn_shim::jit
