#include "symbols/nvidia_kernels.h"

#include <algorithm>

namespace cudnn_shim {

Maker maker_of_kernel(std::string_view name, std::span<const std::string_view> linked) {
  // Namespaces, and the GPUs that kernels were tuned for.
  constexpr std::string_view kStarts[] = {
      "_ZN5cudnn",    "_ZN10cask_cudnn", "_ZN6cublas",   "_ZN8cublasLt", "_ZN8cusparse",
      "_ZN8cusolver", "_ZN6nvjpeg",      "_ZN8cutensor", "_ZN8nvinfer1", "_ZN3npp",
      "maxwell_",     "volta_",          "turing_",      "ampere_",      "sm70_xmma",
      "sm75_xmma",    "sm80_xmma",       "sm90_xmma"};
  // Types and templates that only NVIDIA's own kernels have.
  constexpr std::string_view kPieces[] = {"cublasGemv",   "pRadix0",      "11regular_fft",
                                          "10vector_fft", "10callback_t", "13gen_sequenced",
                                          "8NppiSize"};
  // NCCL, and the runtime for launches from a kernel.
  constexpr std::string_view kPiecesOfSources[] = {"ncclKernel", "ncclDevKernel", "ncclAllReduce",
                                                   "memcpy_3d_device", "memset_3d_device"};
  const auto is_in_it = [name](std::string_view piece) {
    return name.find(piece) != std::string_view::npos;
  };
  // A program's kernels may name a library's types too, so that counts only beside a copy. The
  // other libraries use the types of cuBLAS.
  if (std::ranges::any_of(kStarts,
                          [name](std::string_view start) { return name.starts_with(start); }) ||
      std::ranges::any_of(kPieces, is_in_it) || std::ranges::any_of(linked, is_in_it) ||
      (!linked.empty() && is_in_it("cublas")))
    return Maker::kNvidia;
  return std::ranges::any_of(kPiecesOfSources, is_in_it) ? Maker::kNvidiaFromSource
                                                         : Maker::kProgram;
}

}  // namespace cudnn_shim
