// NVIDIA's libraries that have no shim. They can be fetched, and some can be judged.
#pragma once

#include "symbols/library.h"

namespace cudnn_shim {

struct Companion {
  std::string_view file_stem;  // what follows "lib"
  std::string_view stem;       // as its functions and its packages' names have it
  Distribution distribution = {};
  // Whether every later release keeps its ABI, so that one with code for the GPU can take its
  // place.
  bool is_replaceable = false;
  // Why that release turns the GPU down whatever code it holds, and which one would not. Empty if
  // it does not. May be null.
  std::string (*refusal_of)(const LibraryFile& file, Version capability) = nullptr;
};

std::span<const Companion> companions();

// Null if the file is of none. A wheel may have added a hash to the name.
const Companion* companion_named(std::string_view file_name);

}  // namespace cudnn_shim
