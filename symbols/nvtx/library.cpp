#include "symbols/nvtx/library.h"

namespace cudnn_shim::nvtx {
namespace {

constexpr GenerationFacts kGenerations[] = {{1, Replacement::kIfMissing, {1}}};

constexpr Numbering kNumbering = {
    .of_release = [](Version release) { return release.major; },
    .of_suffix = [](Version numbers) { return numbers.major; },
    .name_of = [](int number) { return std::to_string(number); },
};

}  // namespace

constinit const Library kLibrary = {
    .name = "NVTX",
    .stem = "nvtx",
    .other_file_stem = "nvToolsExt",
    .first_call = "nvtxRangePushA",
    .numbering = &kNumbering,
    .generations = kGenerations,
    .is_released_apart = true,
    .is_opened_on_trial = true,
    .has_backend = false,
};

}  // namespace cudnn_shim::nvtx
