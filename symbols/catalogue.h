// The libraries of catalogue.txt, their generations, and the names of their files.
#pragma once

#include "symbols/library.h"
#include "symbols/own_files.h"

namespace cudnn_shim {

std::span<const Library* const> catalogue();
std::vector<const Library*> libraries_with_backends();

// What a flag, a variable or a JSON key means when it names no library.
inline const Library& default_library() { return *catalogue().front(); }
inline bool is_default(const Library& library) { return &library == &default_library(); }
// How the library's keys start, in settings and in JSON: "cublas_".
std::string key_prefix(const Library& library);

// One ABI of one library. It may be later than any that the descriptor lists.
struct Generation {
  const Library* library = nullptr;
  int number = 0;  // 0 when unknown

  bool is_known() const { return number != 0; }
  // Those of an unlisted generation say that it has no shim, and the parts of the one before.
  GenerationFacts facts() const;
  bool has_shim() const { return facts().replacement != Replacement::kNoShim; }
  bool is_always_replaced() const { return facts().replacement == Replacement::kAlways; }
  std::span<const Part> parts() const { return facts().parts; }
  bool has_part(std::string_view part) const;

  std::string name() const;    // "7", "10.0"
  std::string text() const;    // "cuDNN 7", "cuBLAS 10.0"
  std::string folder() const;  // "cudnn7", "cublas10.0"
  // An empty part means the main library.
  std::string soname(std::string_view part = {}) const;
  std::vector<std::string> sonames() const;

  bool operator==(const Generation&) const = default;
  // In the order of the catalogue.
  std::strong_ordering operator<=>(const Generation& other) const;
};

// Those that have a shim, oldest first.
std::vector<Generation> generations_of(const Library& library);
std::vector<Generation> all_generations();
// Unknown if none has that folder.
Generation generation_in_folder(std::string_view folder);
// The listed generation with that name.
std::optional<Generation> generation_named(const Library& library, std::string_view name);

// The one that came with a CUDA toolkit. Unknown for a library that is no part of the toolkit.
Generation generation_in_toolkit(const Library& library, Version toolkit);

// What a file's name says of it.
struct LibraryName {
  Generation generation;  // unknown for a name such as libcudnn.so
  std::string part;
  std::string suffix;       // what follows ".so."
  bool is_renamed = false;  // wheels add a hash: libcudnn-463fd6d5.so.8.9.7

  const Library& library() const { return *generation.library; }
};

// Whether what follows a hyphen is a wheel's hash, and does not make it another library's name.
bool is_plain_or_hashed(std::string_view file_name);

// Nothing for a name of no library in the catalogue.
std::optional<LibraryName> parse_library_name(std::string_view file_name);

// Whether the name has the form of the library's public functions.
bool is_function_of(const Library& library, std::string_view name);

// The toolkit of a CUDA runtime's file, hashed or not. From 11 on it tells only the major version.
std::optional<Version> toolkit_of_runtime(std::string_view file_name);

// Only their names tell NVIDIA's libraries from those that are merely built with CUDA.
bool is_nvidia_library(std::string_view file_name);

// Whether the file is the program's own, or its CUDA runtime. NVIDIA's other libraries hold a
// runtime too, which loads only their own code.
inline bool serves_the_program(std::string_view file_name) {
  return !is_nvidia_library(file_name) || toolkit_of_runtime(file_name).has_value();
}

}  // namespace cudnn_shim
