// The files that make up each generation of cuDNN.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cudnn_shim {

inline constexpr int kFirstGeneration = 2;
inline constexpr int kLastGeneration = 9;

// Exported by every library of ours, so that none is ever mistaken for a backend.
inline constexpr const char* kShimMarker = "cudnn_shim_marker";
// Exported by the CPU stand-in of the tests, which is only ever used when named.
inline constexpr const char* kStandInMarker = "cudnn_shim_stand_in";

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
  kAdvTrain
};

// Generations 2 and 3 are named after their CUDA toolkits.
inline std::string main_soname(int generation) {
  if (generation == 2) return "libcudnn.so.6.5";
  if (generation == 3) return "libcudnn.so.7.0";
  return "libcudnn.so." + std::to_string(generation);
}

// The generation with this main soname, or 0.
inline int generation_of_soname(std::string_view soname) {
  for (int generation = kFirstGeneration; generation <= kLastGeneration; ++generation) {
    if (soname == main_soname(generation)) return generation;
  }
  return 0;
}

inline std::string part_soname(std::string_view part, int generation) {
  return "libcudnn_" + std::string(part) + ".so." + std::to_string(generation);
}

// The sub-libraries, each after those that it needs. Generations up to 7 have none.
inline std::span<const std::string_view> parts_of(int generation) {
  static constexpr std::string_view kParts8[] = {"ops_infer", "ops_train", "cnn_infer",
                                                 "cnn_train", "adv_infer", "adv_train"};
  static constexpr std::string_view kParts9[] = {
      "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
  if (generation == 8) return kParts8;
  if (generation == 9) return kParts9;
  return {};
}

inline std::string_view part_name(Part part, int generation) {
  const bool merged = generation >= 9;
  switch (part) {
    case Part::kNone: return {};
    case Part::kCore: return merged ? "graph" : "ops_infer";
    case Part::kGraph: return merged ? "graph" : "cnn_infer";
    case Part::kOpsInfer: return merged ? "ops" : "ops_infer";
    case Part::kOpsTrain: return merged ? "ops" : "ops_train";
    case Part::kCnnInfer: return merged ? "cnn" : "cnn_infer";
    case Part::kCnnTrain: return merged ? "cnn" : "cnn_train";
    case Part::kAdvInfer: return merged ? "adv" : "adv_infer";
    case Part::kAdvTrain: return merged ? "adv" : "adv_train";
  }
  return {};
}

// The engine parts of generation 9 have no public functions. The graph part looks these up in them.
#define CUDNN_ENGINE_HOOKS(X)                                           \
  X(heuristic, dummyHeuristicSymbol)                                    \
  X(engines_precompiled, dummyBackendEnginesPreCompiledSymbol)          \
  X(engines_runtime_compiled, dummyBackendEnginesRuntimeCompiledSymbol) \
  X(engines_runtime_compiled, registerRuntimeCompiled)

}  // namespace cudnn_shim
