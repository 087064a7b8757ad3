#include "symbols/nvidia_kernels.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace cudnn_shim {
namespace {

// nvcc names an unnamed namespace after its file, such as batch_norm_cudnn.cu. Its length leads.
std::string without_file_names(std::string_view name) {
  std::string rest(name);
  for (std::size_t at = rest.find("_GLOBAL__N_"); at != std::string::npos;
       at = rest.find("_GLOBAL__N_", at)) {
    // The digits before those may end another name, as in caffe2.
    const std::size_t digits = at >= 3 && rest[at - 3] == '1' ? 3 : std::min<std::size_t>(2, at);
    std::size_t length = 0;
    std::from_chars(&rest[at - digits], &rest[at], length);
    rest.erase(at, std::max<std::size_t>(length, 1));
  }
  return rest;
}

}  // namespace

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
  constexpr std::string_view kPiecesOfSources[] = {"ncclKernel",       "ncclDevKernel",
                                                   "ncclAllReduce",    "8ncclColl",
                                                   "memcpy_3d_device", "memset_3d_device"};
  const auto is_in_it = [name](std::string_view piece) {
    return name.find(piece) != std::string_view::npos;
  };
  // A program's kernels may name a library's types too, so that counts only beside a copy. The
  // other libraries use the types of cuBLAS. Those of cuRAND are meant for a program's kernels.
  const auto is_named = [rest = without_file_names(name)](std::string_view stem) {
    return stem != "curand" && rest.find(stem) != std::string::npos;
  };
  if (std::ranges::any_of(kStarts,
                          [name](std::string_view start) { return name.starts_with(start); }) ||
      std::ranges::any_of(kPieces, is_in_it) || std::ranges::any_of(linked, is_named) ||
      (!linked.empty() && is_named("cublas")))
    return Maker::kNvidia;
  return std::ranges::any_of(kPiecesOfSources, is_in_it) ? Maker::kNvidiaFromSource
                                                         : Maker::kProgram;
}

}  // namespace cudnn_shim
