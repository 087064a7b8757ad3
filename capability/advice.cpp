#include "capability/advice.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim {
namespace {

// CUDA 13 has no code for older GPUs, though their last driver offers it.
constexpr Version kOldestInCuda13{7, 5};
constexpr const char* kUpdateDriver =
    "Update the NVIDIA driver to one that supports CUDA 12, then run shimcheck";

// The cuDNN wheels bring cuBLAS with them, but not NVRTC.
Advice by_pip(std::vector<std::string> packages) {
  std::string text = "Install one with: pip install " + join(packages, " ");
  return {std::move(packages), std::move(text)};
}

Advice for_kepler(Version oldest, Version driver, int generation) {
  if (oldest < Version{3}) return {{}, "No cuDNN supports a GPU before compute capability 3.0"};
  if (generation >= 9)
    return {{}, "This GPU is too old for cuDNN 9, which needs compute capability 5.0"};
  if (oldest >= Version{3, 5} && driver.major >= 11) return by_pip({"nvidia-cudnn-cu11==8.5.0.96"});
  return {{},
          concat("Install one with: conda install -c conda-forge cudnn=",
                 generation >= 8 ? "8.0.5" : "7.6.5", " 'cudatoolkit<11'")};
}

Advice for_cublas(Version oldest, Version driver, int generation) {
  if (oldest < Version{3, 5})
    return {{},
            "This GPU is too old for cuBLAS 11 and later; install the program's own CUDA toolkit"};
  if (driver.major >= 13 && oldest >= kOldestInCuda13) return by_pip({"nvidia-cublas~=13.1"});
  if (driver.major >= 12 && oldest >= Version{5}) return by_pip({"nvidia-cublas-cu12~=12.9"});
  if (driver.major >= 11 && generation <= kFirstCublasBackend)
    return by_pip({"nvidia-cublas-cu11~=11.11"});
  return {{}, kUpdateDriver};
}

}  // namespace

Advice what_to_install(const Machine& machine, int generation) {
  // With nothing known, the build that covers the most GPUs and drivers.
  const Version driver = machine.driver.value_or(Version{12, 9});
  Version oldest{machine.gpus.empty() ? 5 : 9999};
  Version newest;
  for (const Gpu& gpu : machine.gpus) {
    oldest = std::min(oldest, gpu.capability);
    newest = std::max(newest, gpu.capability);
  }
  if (newest.major >= 10 && driver.major < 12) return {{}, kUpdateDriver};
  if (family_of(generation) == Family::kCublas) return for_cublas(oldest, driver, generation);
  if (oldest < Version{5}) return for_kepler(oldest, driver, generation);
  if (driver.major < 11) return {{}, kUpdateDriver};
  if (driver.major == 11) return by_pip({"nvidia-cudnn-cu11==9.10.2.21", "nvidia-cuda-nvrtc-cu11"});

  if (oldest < kOldestInCuda13)
    return by_pip({"nvidia-cudnn-cu12==9.10.2.21", "nvidia-cuda-nvrtc-cu12"});
  if (driver.major == 12) return by_pip({"nvidia-cudnn-cu12==9.19.0.56", "nvidia-cuda-nvrtc-cu12"});
  return by_pip({"nvidia-cudnn-cu13==9.19.0.56", "nvidia-cuda-nvrtc~=13.0"});
}

std::string remedy(const Machine& machine, int generation, const Settings& settings) {
  if (settings.names_backend())
    return concat("Point ", settings.backend_variable, " at a ", name_of(family_of(generation)),
                  " that works, or unset it");
  return what_to_install(machine, generation).text;
}

std::string explain_refusal(const Decision& decision, const Machine& machine, int generation,
                            const Settings& settings) {
  const Family family = family_of(generation);
  std::string message =
      settings.names_backend()
          ? concat(settings.backend_variable, "=", settings.backend_path, settings.backend_version,
                   " names no ", name_of(family), " that can serve")
          : concat("no installed ", name_of(family), " can serve");
  message += concat(" this ", library_text(generation), " program (", machine, ")");
  for (const auto& [candidate, verdict] : decision.candidates) {
    message += concat("\n  ", verdict.usable ? "not named " : "rejected ", candidate.version_text(),
                      " at ", candidate.path, " (", candidate.origin, "): ", verdict.reason);
  }
  if (!machine.problem.empty()) message += "\n  Also, " + machine.problem;
  return concat(message, "\n  ", remedy(machine, generation, settings), "\n  `shimcheck explain",
                family == Family::kCublas ? " --cublas " + generation_text(generation) : "",
                "` lists every place searched");
}

}  // namespace cudnn_shim
