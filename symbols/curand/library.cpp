#include "symbols/curand/library.h"

namespace cudnn_shim::curand {
namespace {

// Every release since CUDA 10.1 is libcurand.so.10, with one ABI.
constexpr GenerationFacts kGenerations[] = {
    {75, Replacement::kAlways, {7, 5}},
    {80, Replacement::kAlways, {8, 0}},
    {90, Replacement::kAlways, {9, 0}},
    {91, Replacement::kAlways, {9, 1}},
    {92, Replacement::kAlways, {9, 2}},
    {100, Replacement::kAlways, {10, 0}},
    {.number = 101, .replacement = Replacement::kNoShim, .same_abi_as = 100},
};

// Until 10.1 the number was the toolkit's.
Release identify(const LibraryFile& file) {
  const auto number = file.constant_of("curandGetVersion",
                                       [&file](int n) { return n / 1000 == file.generation / 10; });
  if (!number) return {};
  if (*number < 10100) return {Version::from_cuda_number(*number), {}};
  return {Version{10, *number % 1000 / 100, *number % 100}, {}};
}

Version toolkit_of(Version release) {
  if (release >= Version{10, 4}) return {13};
  if (release >= Version{10, 3, 1}) return {12};
  return release >= Version{10, 2} ? Version{11} : Version{release.major, release.minor};
}

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcurand.so.10", {13}, {7, 5}, {13}, "nvidia-curand~=10.4.0", "libcurand=10.4"},
    {"libcurand.so.10", {12}, {5}, {13}, "nvidia-curand-cu12~=10.3.10", "libcurand=10.3.10"},
    {"libcurand.so.10", {11}, {3, 5}, {10}, "nvidia-curand-cu11~=10.3.0", "cudatoolkit=11.8"},
};
// clang-format on

constexpr std::pair<Version, int> kFirstToolkits[] = {{{10, 1}, 101}};
constexpr std::string_view kWheelFolders[] = {"nvidia/curand/lib", "torch/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuRAND",
    .stem = "curand",
    .first_call = "curandCreateGenerator",
    .generations = kGenerations,
    .first_toolkits = kFirstToolkits,
    .distribution = {kBuilds, 70, "nvidia-curand-cu12==10.3.7.77"},
    // 10.1 has other sequences for two generators, and no way to ask for the old ones.
    .oldest_backend = {10, 2},
    .backends_text = "the releases of CUDA 11 and later",
    .identify = identify,
    .toolkit_of = toolkit_of,
    .wheel_folders = kWheelFolders,
};

}  // namespace cudnn_shim::curand
