#include "symbols/cudart/library.h"

namespace cudnn_shim::cudart {
namespace {

// An old runtime works on a new driver, so a program that has its own keeps it.
constexpr GenerationFacts kGenerations[] = {
    {75, Replacement::kIfMissing, {7, 5}},   {80, Replacement::kIfMissing, {8, 0}},
    {90, Replacement::kIfMissing, {9, 0}},   {91, Replacement::kIfMissing, {9, 1}},
    {92, Replacement::kIfMissing, {9, 2}},   {100, Replacement::kIfMissing, {10, 0}},
    {101, Replacement::kIfMissing, {10, 1}}, {102, Replacement::kIfMissing, {10, 2}},
};

// Each toolkit had a soname of its own until 11.0. From 12 on it has no minor number.
int number_of(Version release) {
  return release.major * 10 + (release.major >= 11 ? 0 : release.minor);
}

constexpr Numbering kNumbering = {
    .of_release = number_of,
    .of_suffix =
        [](Version numbers) {
          const bool is_whole = numbers.major >= 11 || (numbers.minor >= 0 && numbers.minor <= 9);
          return is_whole ? number_of(numbers) : 0;
        },
    .name_of = name_with_minor_before_12,
};

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcudart.so.13", {13}, {}, kNoEnd, "nvidia-cuda-runtime~=13.0", "cuda-cudart=13"},
    {"libcudart.so.12", {12}, {}, kNoEnd, "nvidia-cuda-runtime-cu12", "cuda-cudart=12"},
    {"libcudart.so.11.0", {11}, {}, kNoEnd, "nvidia-cuda-runtime-cu11", "cudatoolkit=11.8"},
};
// clang-format on

}  // namespace

constinit const Library kLibrary = {
    .name = "CUDA runtime",
    .stem = "cudart",
    .other_function_prefix = "cuda",
    .first_call = "cudaGetDeviceCount",
    .numbering = &kNumbering,
    .generations = kGenerations,
    .is_the_runtime = true,
    .distribution = {kBuilds},
    .has_backend = false,
};

}  // namespace cudnn_shim::cudart
