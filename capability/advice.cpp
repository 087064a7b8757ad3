#include "capability/advice.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim {
namespace {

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
  if (oldest < Version{5}) return for_kepler(oldest, driver, generation);
  if (driver.major < (newest.major >= 10 ? 12 : 11)) {
    return {{}, "Update the NVIDIA driver to one that supports CUDA 12, then run shimcheck"};
  }
  if (driver.major == 11) return by_pip({"nvidia-cudnn-cu11==9.10.2.21", "nvidia-cuda-nvrtc-cu11"});
  // CUDA 13 has no code for these GPUs, though their last driver offers it.
  if (oldest < Version{7, 5})
    return by_pip({"nvidia-cudnn-cu12==9.10.2.21", "nvidia-cuda-nvrtc-cu12"});
  if (driver.major == 12) return by_pip({"nvidia-cudnn-cu12==9.19.0.56", "nvidia-cuda-nvrtc-cu12"});
  return by_pip({"nvidia-cudnn-cu13==9.19.0.56", "nvidia-cuda-nvrtc~=13.0"});
}

std::string remedy(const Machine& machine, int generation, const Settings& settings) {
  if (settings.names_backend())
    return "Point CUDNN_SHIM_BACKEND at a cuDNN that works, or unset it";
  return what_to_install(machine, generation).text;
}

std::string explain_refusal(const Decision& decision, const Machine& machine, int generation,
                            const Settings& settings) {
  std::string message = settings.names_backend()
                            ? concat("CUDNN_SHIM_BACKEND=", settings.backend_path,
                                     settings.backend_version, " names no cuDNN that can serve")
                            : "no installed cuDNN can serve";
  message += concat(" this cuDNN ", generation, " program (", machine, ")");
  for (const auto& [candidate, verdict] : decision.candidates) {
    message += concat("\n  ", verdict.usable ? "not named " : "rejected ", candidate.version_text(),
                      " at ", candidate.path, " (", candidate.origin, "): ", verdict.reason);
  }
  if (!machine.problem.empty()) message += "\n  Also, " + machine.problem;
  return concat(message, "\n  ", remedy(machine, generation, settings),
                "\n  `shimcheck explain` lists every place searched");
}

}  // namespace cudnn_shim
