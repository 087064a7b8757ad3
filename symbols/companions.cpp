#include "symbols/companions.h"

#include "symbols/catalogue.h"
#include "symbols/nccl.h"

namespace cudnn_shim {
namespace {

// clang-format off
constexpr RealPackage kNcclBuilds[] = {
    {nccl::kSoname, {12}, {5}, {13}, "nvidia-nccl-cu12==2.27.7", "nccl=2.26 cuda-version=12"},
    {nccl::kSoname, {11}, {3, 5}, {10}, "nvidia-nccl-cu11==2.21.5", "nccl=2.26 cuda-version=11.8"},
};

constexpr RealPackage kCuptiBuilds[] = {
    {"libcupti.so.13", {13}, {}, kNoEnd, "nvidia-cuda-cupti~=13.0", "cuda-cupti=13"},
    {"libcupti.so.12", {12}, {}, kNoEnd, "nvidia-cuda-cupti-cu12", "cuda-cupti=12"},
    {"libcupti.so.11.8", {11}, {}, kNoEnd, "nvidia-cuda-cupti-cu11==11.8.87", ""},
    {"libcupti.so.11.7", {11}, {}, kNoEnd, "nvidia-cuda-cupti-cu11==11.7.101", ""},
    {"libcupti.so.10.0", {10}, {}, kNoEnd, "", "cudatoolkit=10.0"},
};

constexpr RealPackage kJitLinkBuilds[] = {
    {"libnvJitLink.so.13", {13}, {}, kNoEnd, "nvidia-nvjitlink~=13.0", "libnvjitlink=13"},
    {"libnvJitLink.so.12", {12}, {}, kNoEnd, "nvidia-nvjitlink-cu12", "libnvjitlink=12"},
};

// The releases that serve the GPUs from this capability up to the row above, by NVIDIA's notes.
struct TensorRtReleases {
  Version capability;
  Version first;
  Version end;
};
constexpr TensorRtReleases kTensorRtReleases[] = {
    {{10}, {10, 8}, kNoEnd},
    {{8, 9}, {8, 5}, kNoEnd},
    {{8, 6}, {7, 2}, kNoEnd},
    {{8, 0}, {7, 1}, kNoEnd},
    {{7, 5}, {5}, kNoEnd},
    {{7}, {3}, {10, 5}},
    {{6}, {}, {10}},
    {{5}, {}, {9}},
    {{}, {}, {8, 6}},
};
// clang-format on

// From 10 on, each part of its number has two digits.
std::optional<Version> tensorrt_release(const LibraryFile& file) {
  const auto number = file.constant_of("getInferLibVersion", [](int n) {
    return (n >= 3000 && n < 10000) || (n >= 100000 && n < 300000);
  });
  if (!number) return std::nullopt;
  return *number < 10000 ? Version{*number / 1000, *number / 100 % 10}
                         : Version{*number / 10000, *number / 100 % 100};
}

std::string refusal_of_tensorrt(const LibraryFile& file, Version capability) {
  const std::optional<Version> release = tensorrt_release(file);
  const TensorRtReleases* fitting = std::begin(kTensorRtReleases);
  while (capability < fitting->capability) ++fitting;
  if (!release || (release >= fitting->first && release < fitting->end)) return {};
  return "TensorRT " + release->short_text() + " refuses compute capability " +
         capability.short_text() + ". Use a build for TensorRT " +
         (release < fitting->first ? fitting->first.short_text() + " or later"
                                   : "before " + fitting->end.short_text());
}

constexpr Companion kCompanions[] = {
    {"nccl", "nccl", {kNcclBuilds, 320}, true},
    {"cupti", "cupti", {kCuptiBuilds, 15, "nvidia-cuda-cupti-cu12==12.8.90"}},
    {"nvJitLink", "nvjitlink", {kJitLinkBuilds, 40}},
    {"nvinfer", "tensorrt", {}, false, refusal_of_tensorrt},
};

}  // namespace

std::span<const Companion> companions() { return kCompanions; }

const Companion* companion_named(std::string_view file_name) {
  const std::string_view start = file_name.substr(0, file_name.find_first_of(".-"));
  for (const Companion& companion : kCompanions) {
    if (start.starts_with("lib") && start.substr(3) == companion.file_stem &&
        is_plain_or_hashed(file_name))
      return &companion;
  }
  return nullptr;
}

}  // namespace cudnn_shim
