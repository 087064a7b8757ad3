#include "symbols/quirks.h"

namespace cudnn_shim {
namespace {

// clang-format off
constexpr Quirk kQuirks[] = {
    {"TensorFlow 1.5 to 1.7", "_pywrap_tensorflow_internal.so", "tensorflow_gpu-1.[5-7].*-info",
     "CUDNN_SHIM_REPORT_VERSION", "7.0.5",
     "its wheels were built against 7.0 and stop on any other minor version, as users of 1.7 "
     "report in TensorFlow's tracker (\"7102 ... but source was compiled with 7005\")"},
    {"TensorFlow 1.12.2 and 1.12.3", "_pywrap_tensorflow_internal.so",
     "tensorflow_gpu-1.12.[23].*-info",
     "CUDNN_SHIM_REPORT_CC", "5.2",
     "these wheels have code for compute capability 3.7 only, which lacks the kernels that sum in "
     "half; shown 5.3 or more, 1.12.3 launches those and aborts, and shown 9.0, its XLA divides by "
     "zero"},
    {"MATLAB R2016", "*", "bin/glnxa64/libcudart.so.7.5*",
     "CUDNN_SHIM_REPORT_CC", "5.2",
     "R2016b's isGPUCompatible refuses compute capability 6.0 and later; R2016a and R2016b are the "
     "releases that ship CUDA 7.5, whose newest desktop GPU is 5.2, so none of their kernels can "
     "be for a later one"},
    {"MATLAB", "*", "bin/glnxa64/libcudart.so.1[0-9]*",
     "MW_CUDA_FORWARD_COMPATIBILITY", "1",
     "from R2020b it refuses a GPU newer than its toolkit without this, says MathWorks' page on "
     "parallel.gpu.enableCUDAForwardCompatibility"},
    {"MATLAB", "*", "bin/glnxa64/libcudart.so.*",
     "CUDA_CACHE_MAXSIZE", "4294967296",
     "compiling its kernels for a newer GPU takes up to an hour, and MathWorks advises a larger "
     "cache so that the result is kept; this is the largest that the driver takes"},
};
// clang-format on

}  // namespace

std::span<const Quirk> quirk_table() { return kQuirks; }

}  // namespace cudnn_shim
