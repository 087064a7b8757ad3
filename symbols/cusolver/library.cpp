#include "symbols/cusolver/library.h"

namespace cudnn_shim::cusolver {
namespace {

// libcusolver.so.10 came with CUDA 10.1 to 11.0, .so.11 with 11.1 to 12.9, and .so.12 with 13.
constexpr GenerationFacts kGenerations[] = {
    {75, Replacement::kAlways, {7, 5}},    {80, Replacement::kAlways, {8, 0}},
    {90, Replacement::kAlways, {9, 0}},    {91, Replacement::kAlways, {9, 1}},
    {92, Replacement::kAlways, {9, 2}},    {100, Replacement::kAlways, {10, 0}},
    {101, Replacement::kIfUnfit, {10, 6}}, {110, Replacement::kIfUnfit, {11, 7, 5}},
    {120, Replacement::kNoShim},
};

// Its own PTX may be complete, but that of cuBLAS 11 is not.
constexpr const char* kUnfitCublas =
    "computes through the cuBLAS of its toolkit, which has no machine code for this GPU";
constexpr KnownFault kKnownFaults[] = {
    {{11}, {11, 4, 1}, {9}, kNoEnd, {}, kUnfitCublas},
    {{11, 4, 1}, {11, 4, 2}, {10}, kNoEnd, {}, kUnfitCublas},
    {{11}, {11, 0, 2}, {8, 9}, {9}, {}, "CUDA 11.1's makes no handle on compute capability 8.9"},
};

// The getter stores the major, the minor and the patch number, in that order.
bool has_properties(const LibraryFile& file, Version release) {
  const std::vector<int> stored =
      file.constants_stored_by("cusolverGetProperty", [](int n) { return n >= 0 && n < 100; });
  return stored.size() >= 2 && stored[0] == release.major && stored[1] == release.minor;
}

// Until 10.1 a release had its toolkit's number, and no function that returns it whole.
Release identify(const LibraryFile& file) {
  const int major = file.generation / 10;
  if (file.generation != 0 && file.generation <= 100) {
    const Version toolkit{major, file.generation % 10};
    return file.is_static_copy && !has_properties(file, toolkit) ? Release() : Release{toolkit, {}};
  }
  const auto number = file.constant_of("cusolverGetVersion",
                                       [major](int n) { return n / 1000 == major && n >= 10100; });
  if (!number) return {};
  return {Version{major, *number % 1000 / 100, *number % 100}, {}};
}

Version toolkit_of(Version release) {
  if (release >= Version{12}) return {release.major + 1};
  if (release >= Version{11, 4, 2}) return {12};
  if (release >= Version{10, 4}) return {11};
  if (release >= Version{10, 3}) return {10, 2};
  return release >= Version{10, 1} ? Version{10, 1} : release;
}

// The wheel for CUDA 13 does not say which releases of the others it needs.
// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcusolver.so.12", {13}, {7, 5}, {13},
     "nvidia-cusolver~=12.0.4.0 nvidia-cublas~=13.1.0 nvidia-cusparse~=12.6.3 "
     "nvidia-nvjitlink~=13.0.0",
     "libcusolver=12.0.4"},
    {"libcusolver.so.11", {12}, {5}, {13}, "nvidia-cusolver-cu12~=11.7.5", "libcusolver=11.7.5"},
    {"libcusolver.so.11", {11}, {3, 5}, {10}, "nvidia-cusolver-cu11~=11.4.1", "cudatoolkit=11.8"},
};
// clang-format on

constexpr std::string_view kCalled[] = {"cublas", "cusparse"};
constexpr std::pair<Version, int> kFirstToolkits[] = {{{13}, 120}, {{11, 1}, 110}, {{10, 1}, 101}};
constexpr std::string_view kWheelFolders[] = {"nvidia/cusolver/lib", "torch/lib",
                                              "nvidia/cublas/lib", "nvidia/cusparse/lib",
                                              "nvidia/nvjitlink/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuSOLVER",
    .stem = "cusolver",
    .first_call = "cusolverDnCreate",
    .generations = kGenerations,
    .first_toolkits = kFirstToolkits,
    .distribution = {kBuilds, 700, "nvidia-cusolver-cu12==11.7.1.2"},
    .oldest_backend = {11},
    .backends_text = "the releases of CUDA 11.1 and later",
    .known_faults = kKnownFaults,
    .identify = identify,
    .toolkit_of = toolkit_of,
    .calls = kCalled,
    .wheel_folders = kWheelFolders,
};

}  // namespace cudnn_shim::cusolver
