// The files that make up each generation of cuDNN and cuBLAS.
//
// A generation is a number that names one ABI of one library. For cuDNN it is the major version.
// For cuBLAS it is ten times the first CUDA toolkit that had that soname: 92 for libcublas.so.9.2,
// 101 for libcublas.so.10, 110 for libcublas.so.11.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudnn_shim {

enum class Family { kCudnn, kCublas };

// Of cuDNN.
inline constexpr int kFirstGeneration = 2;
inline constexpr int kLastGeneration = 9;

// The generations of cuBLAS that can serve older ones. The last has no shim.
inline constexpr int kFirstCublasBackend = 110;
inline constexpr int kLastCublasBackend = 130;

// Exported by every file of ours, so that none is ever mistaken for a backend or a host.
inline constexpr const char* kShimMarker = "cudnn_shim_marker";
// Exported by the CPU stand-in of the tests, which is only ever used when named.
inline constexpr const char* kStandInMarker = "cudnn_shim_stand_in";

// The two preload libraries, which lie beside the generations' folders.
inline constexpr const char* kOpenLibrary = "libpreload-open.so";
inline constexpr const char* kMaskLibrary = "libpreload-mask.so";

// Which sub-library exports a function. Generation 9 merged each pair of 8's. With kNone
// only the main library does.
enum class Part {
  kNone,
  kCore,
  kGraph,
  kOpsInfer,
  kOpsTrain,
  kCnnInfer,
  kCnnTrain,
  kAdvInfer,
  kAdvTrain,
  kLt
};

constexpr Family family_of(int generation) {
  return generation >= 60 ? Family::kCublas : Family::kCudnn;
}

constexpr std::string_view name_of(Family family) {
  return family == Family::kCudnn ? "cuDNN" : "cuBLAS";
}

constexpr std::string_view file_prefix(Family family) {
  return family == Family::kCudnn ? "libcudnn" : "libcublas";
}

constexpr int cublas_generation(int major, int minor) {
  if (major >= 11) return major * 10;
  return major * 10 + (major == 10 && minor > 1 ? 1 : minor);
}

// Those that have a shim, oldest first.
std::span<const int> generations_of(Family family);
std::vector<int> all_generations();
bool has_shim(int generation);

std::string generation_text(int generation);   // "7", "10.0"
std::string library_text(int generation);      // "cuDNN 7", "cuBLAS 10.0"
std::string shim_folder_name(int generation);  // "cudnn7", "cublas10.0"

std::string main_soname(int generation);
// An empty part means the main library.
std::string part_soname(std::string_view part, int generation);
std::vector<std::string> sonames_of(int generation);
// The generation with this main soname, or 0.
int generation_of_soname(std::string_view soname);

// The sub-libraries, each after those that it needs.
std::span<const std::string_view> parts_of(int generation);
std::string_view part_name(Part part, int generation);

// Only their names tell NVIDIA's libraries from those that are merely built with CUDA.
bool is_nvidia_library(std::string_view file_name);

// What a file's name says of it.
struct LibraryName {
  Family family = Family::kCudnn;
  std::string part;
  std::string suffix;       // what follows ".so."
  int generation = 0;       // 0 for a name such as libcudnn.so
  bool is_renamed = false;  // wheels add a hash: libcudnn-463fd6d5.so.8.9.7
};

// Nothing for a name that is neither cuDNN's nor cuBLAS's.
std::optional<LibraryName> parse_library_name(std::string_view file_name);

// The engine parts of generation 9 have no public functions. The graph part looks these up in them.
#define CUDNN_ENGINE_HOOKS(X)                                           \
  X(heuristic, dummyHeuristicSymbol)                                    \
  X(engines_precompiled, dummyBackendEnginesPreCompiledSymbol)          \
  X(engines_runtime_compiled, dummyBackendEnginesRuntimeCompiledSymbol) \
  X(engines_runtime_compiled, registerRuntimeCompiled)

}  // namespace cudnn_shim
