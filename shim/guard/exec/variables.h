// The variables that a child of the program is started with.
#pragma once

#include <cstddef>

namespace cudnn_shim::preload {

// Starts the child, and gives the result of that. Without variables it is to fail.
struct Starter {
  int (*start)(void* context, char* const* variables);
  void* context;
};

int start_child(const char* path, char* const* arguments, char* const* variables, Starter starter);

// Whether they preload this library.
bool are_guarded(char* const* variables);

}  // namespace cudnn_shim::preload
