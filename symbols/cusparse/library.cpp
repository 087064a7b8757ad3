#include "symbols/cusparse/library.h"

#include <algorithm>

namespace cudnn_shim::cusparse {
namespace {

// CUDA 10.1 and 10.2 have libcusparse.so.10, and CUDA 12 and 13 have libcusparse.so.12.
constexpr GenerationFacts kGenerations[] = {
    {75, Replacement::kAlways, {7, 5}},
    {80, Replacement::kAlways, {8, 0}},
    {90, Replacement::kAlways, {9, 0}},
    {91, Replacement::kAlways, {9, 1}},
    {92, Replacement::kAlways, {9, 2}},
    {100, Replacement::kAlways, {10, 0}},
    {101, Replacement::kIfUnfit, {10, 3, 1}},
    {110, Replacement::kIfUnfit, {11, 7, 5}},
    {120, Replacement::kNoShim},
};

// Every module has PTX, but 10.0 loses entries when it converts a tall matrix on Hopper.
// clang-format off
constexpr KnownFault kKnownFaults[] = {
    {{6}, {11}, {8}, kNoEnd, {},
     "cuSPARSE 10 and older return wrong results from compute capability 8.0 on"},
};
// clang-format on

// Until 10.1 the number was the toolkit's.
Release identify(const LibraryFile& file) {
  const std::vector<int> stored = file.constants_stored_by("cusparseGetVersion", [&file](int n) {
    return file.generation != 0 && n / 1000 == file.generation / 10;
  });
  if (stored.empty()) return {};
  const int number = stored.front();
  if (number < 10100) return {Version::from_cuda_number(number), {}};
  return {Version{number / 1000, number % 1000 / 100, number % 100}, {}};
}

Version toolkit_of(Version release) {
  if (release >= Version{12, 6}) return {13};
  if (release.major >= 11) return {release.major};
  if (release >= Version{10, 3, 1}) return {10, 2};
  return std::min(Version{release.major, release.minor}, Version{10, 1});
}

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcusparse.so.12", {13}, {7, 5}, {13}, "nvidia-cusparse~=12.6.3 nvidia-nvjitlink~=13.0",
     "libcusparse=12.6"},
    {"libcusparse.so.12", {12}, {5}, {13},
     "nvidia-cusparse-cu12~=12.5.10 nvidia-nvjitlink-cu12~=12.9", "libcusparse=12.5.10"},
    {"libcusparse.so.11", {11}, {3, 5}, {10}, "nvidia-cusparse-cu11~=11.7.5", "cudatoolkit=11.8"},
};
// clang-format on

constexpr std::pair<Version, int> kFirstToolkits[] = {{{12}, 120}};
constexpr std::string_view kWheelFolders[] = {"nvidia/cusparse/lib", "torch/lib",
                                              "nvidia/nvjitlink/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuSPARSE",
    .stem = "cusparse",
    .first_call = "cusparseCreate",
    .generations = kGenerations,
    .first_toolkits = kFirstToolkits,
    .distribution = {kBuilds, 350},
    // The translations need the generic API, which grew all through CUDA 11.
    .oldest_backend = {11, 7, 5},
    .backends_text = "the releases of CUDA 11.8 and later",
    .known_faults = kKnownFaults,
    .identify = identify,
    .toolkit_of = toolkit_of,
    .wheel_folders = kWheelFolders,
};

}  // namespace cudnn_shim::cusparse
