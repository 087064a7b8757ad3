#include "symbols/cublas/library.h"

namespace cudnn_shim::cublas {
namespace {

constexpr Part kParts[] = {{"Lt", "", false}};

constexpr GenerationFacts kGenerations[] = {
    {65, Replacement::kAlways, {6, 5}},
    {70, Replacement::kAlways, {7, 0}},
    {75, Replacement::kAlways, {7, 5}},
    {80, Replacement::kAlways, {8, 0}},
    {90, Replacement::kAlways, {9, 0}},
    {91, Replacement::kAlways, {9, 1}},
    {92, Replacement::kAlways, {9, 2}},
    {100, Replacement::kAlways, {10, 0}},
    {101, Replacement::kAlways, {10, 2, 2}, {}, kParts},
    {110, Replacement::kIfUnfit, {11, 11, 3}, {}, kParts},
    {120, Replacement::kIfUnfit, {12, 9, 1}, {}, kParts},
    {130, Replacement::kNoShim, {}, {}, kParts},
};

// Turing loads their code for Volta. Patches for 9.0 cure only some calls, and keep its number.
// clang-format off
constexpr KnownFault kKnownFaults[] = {
    {{6}, {9, 2}, {7, 5}, kNoEnd, {},
     "the matrix products of cuBLAS 9.1 and older fail from compute capability 7.5 on"},
};
// clang-format on

// The encoding grew a digit when 11.10 needed it.
Release identify(const LibraryFile& file) {
  const int major = file.generation / 10;
  if (file.is_static_copy && file.generation <= 100) {
    const Version toolkit{major, file.generation % 10};
    const auto is_own = [toolkit](int n) { return n == toolkit.cuda_number(); };
    if (file.constants_stored_by("cublasGetVersion_v2", is_own).empty()) return {};
    return {toolkit, {}};
  }
  const auto number = file.constant_of(
      "cublasLtGetVersion", [major](int n) { return n / 1000 == major || n / 10000 == major; });
  if (!number) return {};
  const int rest = *number - major * (*number / 1000 == major ? 1000 : 10000);
  return {Version{major, rest / 100, rest % 100}, {}};
}

// From 11 on its minor versions are not the toolkit's.
Version toolkit_of(Version release) {
  return {release.major, release.major < 11 ? release.minor : 0};
}

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcublas.so.13", {13}, {7, 5}, {13}, "nvidia-cublas~=13.1", "libcublas=13"},
    {"libcublas.so.12", {12}, {5}, {13}, "nvidia-cublas-cu12~=12.9", "libcublas=12"},
    {"libcublas.so.11", {11}, {3, 5}, {10}, "nvidia-cublas-cu11~=11.11", "cudatoolkit=11.8"},
};
// clang-format on

constexpr std::string_view kInnerTexts[] = {"CUBLAS_LOGDEST_DBG"};
constexpr std::string_view kWheelFolders[] = {"torch/lib", "nvidia/cublas/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuBLAS",
    .stem = "cublas",
    .first_call = "cublasCreate_v2",
    .generations = kGenerations,
    .shims_work_alone = true,
    .is_essential = true,
    .distribution = {kBuilds, 600, "nvidia-cublas-cu12==12.6.4.1"},
    .oldest_backend = {11},
    .backends_text = "11, 12 and 13",
    .known_faults = kKnownFaults,
    .ptx_trust = PtxTrust::kWherePromised,
    .identify = identify,
    .toolkit_of = toolkit_of,
    .inner_texts = kInnerTexts,
    .wheel_folders = kWheelFolders,
};

}  // namespace cudnn_shim::cublas
