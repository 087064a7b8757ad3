#include "symbols/cufft/library.h"

namespace cudnn_shim::cufft {
namespace {

// libcufft.so.10 came with CUDA 10.1 to 11.8, .so.11 with CUDA 12, and .so.12 with CUDA 13.
constexpr GenerationFacts kGenerations[] = {
    {75, Replacement::kAlways, {7, 5}},    {80, Replacement::kAlways, {8, 0}},
    {90, Replacement::kAlways, {9, 0}},    {91, Replacement::kAlways, {9, 1}},
    {92, Replacement::kAlways, {9, 2}},    {100, Replacement::kAlways, {10, 0}},
    {101, Replacement::kIfUnfit, {10, 9}}, {110, Replacement::kNoShim},
    {120, Replacement::kNoShim},
};

constexpr KnownFault kKnownFaults[] = {
    {{10, 7},
     {10, 9},
     {8, 9},
     {9, 0},
     {},
     "fails with CUFFT_INTERNAL_ERROR on compute capability 8.9"},
};

// Until 10.1 the number was the toolkit's.
Release identify(const LibraryFile& file) {
  const int major = file.generation / 10;
  const auto number =
      file.constant_of("cufftGetVersion", [major](int n) { return n / 1000 == major; });
  if (!number) return {};
  if (*number < 10100) return {Version::from_cuda_number(*number), {}};
  return {Version{major, *number % 1000 / 100, *number % 100}, {}};
}

Version toolkit_of(Version release) {
  if (release >= Version{11}) return {release.major + 1};
  if (release >= Version{10, 2}) return {11};
  return release == Version{10, 1, 2} ? Version{10, 2} : Version{release.major, release.minor};
}

// It links some kernels when a plan is made. Without these it takes others.
OpenedLibraries opened_by(const LibraryFile& /*file*/, const Release& release) {
  if (release.version < Version{11}) return {};
  const std::string cuda = std::to_string(release.version.value_or(Version()).major + 1);
  return {{}, {"libnvJitLink.so." + cuda}, {}};
}

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcufft.so.12", {13}, {7, 5}, {13}, "nvidia-cufft~=12.0.0 nvidia-nvjitlink~=13.0.0",
     "libcufft=12.0 libnvjitlink=13"},
    {"libcufft.so.11", {12}, {5}, {13}, "nvidia-cufft-cu12~=11.4", "libcufft=11.4 libnvjitlink=12"},
    {"libcufft.so.10", {11}, {3, 5}, {10}, "nvidia-cufft-cu11~=10.9", "cudatoolkit=11.8"},
};
// clang-format on

constexpr std::pair<Version, int> kFirstToolkits[] = {{{13}, 120}, {{12}, 110}, {{10, 1}, 101}};
constexpr std::string_view kWheelFolders[] = {"nvidia/cufft/lib", "torch/lib",
                                              "nvidia/nvjitlink/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuFFT",
    .stem = "cufft",
    .first_call = "cufftCreate",
    .generations = kGenerations,
    .first_toolkits = kFirstToolkits,
    .distribution = {kBuilds, 200},
    .oldest_backend = {10, 2},
    .backends_text = "the releases of CUDA 11 and later",
    .known_faults = kKnownFaults,
    .identify = identify,
    .toolkit_of = toolkit_of,
    .opened_by = opened_by,
    .wheel_folders = kWheelFolders,
};

}  // namespace cudnn_shim::cufft
