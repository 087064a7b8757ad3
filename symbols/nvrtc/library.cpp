#include "symbols/nvrtc/library.h"

namespace cudnn_shim::nvrtc {
namespace {

constexpr Replacement kIfUnfit = Replacement::kIfUnfit;
constexpr GenerationFacts kGenerations[] = {
    {75, kIfUnfit, {7, 5}},   {80, kIfUnfit, {8, 0}},   {90, kIfUnfit, {9, 0}},
    {91, kIfUnfit, {9, 1}},   {92, kIfUnfit, {9, 2}},   {100, kIfUnfit, {10, 0}},
    {101, kIfUnfit, {10, 1}}, {102, kIfUnfit, {10, 2}}, {110, kIfUnfit, {11, 0}},
    {111, kIfUnfit, {11, 1}}, {112, kIfUnfit, {11, 8}}, {120, kIfUnfit, {12, 9}},
    {130, kIfUnfit, {13, 0}},
};

// Each toolkit had a soname of its own until 11.2. From 12 on it has no minor number.
int number_of(Version release) {
  if (release.major >= 12) return release.major * 10;
  return release >= Version{11, 2} ? 112 : release.major * 10 + release.minor;
}

constexpr Numbering kNumbering = {
    .of_release = number_of,
    .of_suffix =
        [](Version numbers) {
          const bool is_whole = numbers.major >= 12 || (numbers.minor >= 0 && numbers.minor <= 9);
          return is_whole ? number_of(numbers) : 0;
        },
    .name_of = name_with_minor_before_12,
};

constexpr std::string_view kBuiltins = "libnvrtc-builtins.so";

// Where the soname does not tell the release, the name of its companion does.
Release identify(const LibraryFile& file) {
  if (file.generation == 0) return {};
  std::optional<Version> release = Version{file.generation / 10, file.generation % 10};
  if (file.generation < 112) return {release, release};
  const std::string constants = file.constants();
  const std::size_t name = constants.find("libnvrtc-builtins.so.");
  if (name == std::string::npos) return {};
  const std::size_t start = name + kBuiltins.size() + 1;
  release = Version::parse(
      constants.substr(start, constants.find_first_not_of(".0123456789", start) - start));
  return {release, release};
}

OpenedLibraries opened_by(const LibraryFile& /*file*/, const Release& release) {
  if (!release.version) return {};
  const std::string suffix =
      release.version < Version{11, 1} ? "" : "." + release.version->short_text();
  return {{}, {std::string(kBuiltins) + suffix}, {}};
}

std::string_view objection_to_standing_in(Version release, int generation,
                                          std::optional<Version> driver) {
  const int own = number_of(release);
  if (own < generation && !(own == 120 && generation == 130))
    return "older than the program's NVRTC";
  if (own < 112) return "only the releases from CUDA 11.2 on can serve another generation";
  if (own >= 130 && generation < 120)
    return "it cannot compile for Pascal, whose scheduling of threads old kernels rely on";
  if (driver && driver < release) return "the driver is too old for the PTX that it writes";
  return {};
}

constexpr KnownFault kFaults[] = {
    {{13}, kNoEnd, {}, kOldestGpuOfCuda13, {}, "it cannot compile for a GPU as old as this"},
};

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libnvrtc.so.13", {13}, kOldestGpuOfCuda13, kNoEnd, "nvidia-cuda-nvrtc~=13.0", "cuda-nvrtc=13"},
    {"libnvrtc.so.12", {12}, {}, kNoEnd, "nvidia-cuda-nvrtc-cu12", "cuda-nvrtc=12"},
    {"libnvrtc.so.11.2", {11}, {}, kNoEnd, "nvidia-cuda-nvrtc-cu11", "cudatoolkit=11.8"},
};
// clang-format on

// CUDA 11 is the last with texture references. An older driver gets the program's own toolkit.
Packages backend_packages(Version /*oldest_gpu*/, Version driver, int generation) {
  if (generation >= 120)
    return driver.major < generation / 10 ? Packages()
                                          : Packages{{"nvidia-cuda-nvrtc-cu12"}, {"cuda-nvrtc=12"}};
  if (driver >= Version{11, 8}) return {{"nvidia-cuda-nvrtc-cu11"}, {"cudatoolkit=11.8"}};
  if (generation < 92) return {};
  return {{}, {"cudatoolkit=" + kNumbering.name_of(generation)}};
}

constexpr std::string_view kWheelFolders[] = {"nvidia/cuda_nvrtc/lib", "torch/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "NVRTC",
    .stem = "nvrtc",
    .first_call = "nvrtcCreateProgram",
    .numbering = &kNumbering,
    .generations = kGenerations,
    .is_opened_on_trial = true,
    .distribution = {kBuilds, 90},
    .holds_gpu_code = false,
    .objection_to_standing_in = objection_to_standing_in,
    .known_faults = kFaults,
    .identify = identify,
    .toolkit_of =
        [](Version release) {
          return Version{release.major, release.minor};
        },
    .opened_by = opened_by,
    .wheel_folders = kWheelFolders,
    .backend_packages = backend_packages,
};

}  // namespace cudnn_shim::nvrtc
