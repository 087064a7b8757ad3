#include "shimcheck/scan/frameworks.h"

#include <span>

#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

// The oldest build for the GPUs from this capability up to the next row's.
struct Build {
  Version capability;
  const char* name;  // null if there is none
};

struct Framework {
  const char* name;
  std::string_view file_start;
  std::span<const Build> builds;  // newest GPUs first
  const char* for_dropped_gpus;   // those from Maxwell to Volta
};

// docs/static.md gives the evidence for each row.
constexpr Build kPyTorch[] = {
    {{13}, nullptr},
    {{10}, "2.7.0 for CUDA 12.8 (2.7.0+cu128)"},
    {{9}, "2.0.0 for CUDA 11.8 (2.0.0+cu118)"},
    {{8}, "1.7.0 for CUDA 11.0 (1.7.0+cu110)"},
};

constexpr Framework kFrameworks[] = {
    {"PyTorch", "libtorch", kPyTorch, "its build for CUDA 12.6 (such as 2.8.0+cu126)"},
};

}  // namespace

// Theano's, which does without cuDNN where it finds none.
std::string opened_beside(const std::string& soname) {
  return soname.starts_with("libgpuarray.") ? "libcudnn.so" : "";
}

std::string newer_build_of(const std::string& soname, Version capability) {
  for (const Framework& framework : kFrameworks) {
    if (soname.starts_with(framework.file_start) && capability >= Version{5} &&
        capability < Version{7, 5})
      return concat(framework.name, " has code for this GPU in ", framework.for_dropped_gpus);
    for (const Build& build : framework.builds) {
      if (!soname.starts_with(framework.file_start) || capability < build.capability) continue;
      if (build.name == nullptr) break;
      return concat("the oldest ", framework.name, " with code for this GPU is ", build.name);
    }
  }
  return {};
}

}  // namespace cudnn_shim::shimcheck
