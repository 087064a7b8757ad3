#include "capability/gpu/gpu_traits.h"

#include <algorithm>
#include <climits>

namespace cudnn_shim {
namespace {

constexpr std::nullopt_t kUnknown = std::nullopt;

// clang-format off
constexpr GpuTraits kTraits[] = {
    {{2, 0},  "Fermi",     0,   32,  16, 0,    ""},
    {{2, 1},  "Fermi",     0,   48,  4,  0,    ""},
    {{3, 0},  "Kepler",    0,   192, 8,  0,    ""},
    {{3, 2},  "Kepler",    0,   192, 8,  0,    ""},
    {{3, 5},  "Kepler",    0,   192, 64, 0,    ""},
    {{3, 7},  "Kepler",    0,   192, 64, 0,    ""},
    {{5, 0},  "Maxwell",   0,   128, 4,  0,    ""},
    {{5, 2},  "Maxwell",   0,   128, 4,  0,    ""},
    {{5, 3},  "Maxwell",   256, 128, 4,  0,    ""},
    {{6, 0},  "Pascal",    128, 64,  32, 0,    ""},
    {{6, 1},  "Pascal",    2,   128, 4,  0,    ""},
    {{6, 2},  "Pascal",    256, 128, 4,  0,    ""},
    {{7, 0},  "Volta",     128, 64,  32, 512,  "FP16"},
    {{7, 2},  "Volta",     kUnknown, kUnknown, kUnknown, kUnknown, "FP16"},
    {{7, 5},  "Turing",    128, 64,  2,  512,  "FP16 INT8 INT4"},
    {{8, 0},  "Ampere",    256, 64,  32, 1024, "FP64 TF32 BF16 FP16 INT8 INT4"},
    {{8, 6},  "Ampere",    128, 128, 2,  512,  "TF32 BF16 FP16 INT8 INT4"},
    {{8, 7},  "Ampere",    kUnknown, kUnknown, kUnknown, kUnknown, "TF32 BF16 FP16 INT8 INT4"},
    {{8, 9},  "Ada",       128, 128, 2,  512,  "TF32 BF16 FP16 FP8 INT8 INT4"},
    {{9, 0},  "Hopper",    256, 128, 64, 2048, "FP64 TF32 BF16 FP16 FP8 INT8"},
    {{10, 0}, "Blackwell", 128, 128, 64, kUnknown, "FP64 TF32 BF16 FP16 FP8 FP6 FP4 INT8"},
    {{10, 3}, "Blackwell", 128, 128, 2,  kUnknown, "TF32 BF16 FP16 FP8 FP6 FP4 INT8"},
    {{11, 0}, "Blackwell", kUnknown, kUnknown, kUnknown, kUnknown, "TF32 BF16 FP16 FP8 FP6 FP4 INT8"},
    {{12, 0}, "Blackwell", 128, 128, 2,  kUnknown, "TF32 BF16 FP16 FP8 FP6 FP4 INT8"},
    {{12, 1}, "Blackwell", 128, 128, 2,  kUnknown, "TF32 BF16 FP16 FP8 FP6 FP4 INT8"},
};

// Each architecture, and the first toolkit that knew it. Those of Tegra boards are left out: NVRTC
// 9.2 accepts 7.2, but cannot compile for it.
constexpr std::pair<Version, Version> kTargets[] = {
    {{5, 2}, {}}, {{6, 1}, {8, 0}}, {{7, 0}, {9, 0}}, {{7, 5}, {10, 0}}, {{8, 0}, {11, 0}},
    {{8, 6}, {11, 1}}, {{8, 9}, {11, 8}}, {{9, 0}, {11, 8}}, {{10, 0}, {12, 8}}, {{10, 3}, {12, 9}},
    {{12, 0}, {12, 8}}, {{12, 1}, {12, 9}},
};
constexpr Version kFirstUnknownToolkit{13, 1};
// clang-format on

}  // namespace

const GpuTraits* traits_of(Version capability) {
  for (const GpuTraits& traits : kTraits) {
    if (traits.capability == capability) return &traits;
  }
  return nullptr;
}

std::optional<Version> newest_target_of(Version toolkit) {
  if (toolkit >= kFirstUnknownToolkit) return std::nullopt;
  return nearest_target_of(toolkit, {INT_MAX});
}

Version oldest_target_of(Version toolkit) {
  if (toolkit.major >= 13) return {7, 5};
  if (toolkit.major >= 11) return toolkit.major == 12 ? Version{5} : Version{3, 5};
  return toolkit.major >= 9 ? Version{3} : Version{2};
}

Version nearest_target_of(Version toolkit, Version capability) {
  if (toolkit >= kFirstUnknownToolkit) return capability;
  Version nearest = capability;
  for (const auto& [target, first_toolkit] : kTargets) {
    if (first_toolkit <= toolkit && target <= capability) nearest = target;
  }
  return nearest;
}

// One that the table leaves out came no later than the next one in it.
bool knows_target(Version toolkit, Version target) {
  const auto* next =
      std::ranges::lower_bound(kTargets, target, {}, &std::pair<Version, Version>::first);
  return target >= oldest_target_of(toolkit) &&
         toolkit >= (next != std::end(kTargets) ? next->second : kFirstUnknownToolkit);
}

}  // namespace cudnn_shim
