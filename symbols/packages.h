// Where NVIDIA's own files can be installed from, by the names that programs ask for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "symbols/catalogue.h"

namespace cudnn_shim {

std::vector<RealPackage> real_packages();

// The releases of nvdisasm whose output the lifter has been held to.
inline constexpr const char* kDecoderOnPypi = "nvidia-cuda-nvdisasm~=13.0";
inline constexpr const char* kDecoderOnCondaForge = "cuda-nvdisasm=12.9";

// Most wheels need glibc 2.27, and a pip that knows such wheels.
inline constexpr Version kGlibcOfNewWheels{2, 27};
inline constexpr Version kPipOfNewWheels{20, 3};
inline constexpr Version kGlibcOfOldWheels{2, 17};

// The last release of that requirement's package for the old glibc; empty if any will do.
std::string_view last_wheel_for_old_glibc(std::string_view requirement);

// Adds pip's requirements to a list, so that every pin holds: of two for one package, the narrower
// stays. If two exclude each other, it leaves the list as it was and returns a sentence on them.
std::string add_requirements(std::vector<std::string>& list, const std::vector<std::string>& more);

// A rough size of the download, for pip's requirement or conda's.
int download_megabytes(std::string_view requirement);

}  // namespace cudnn_shim
