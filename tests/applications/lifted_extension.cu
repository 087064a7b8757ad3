// An extension for PyTorch, which lifted_own_pytorch.sh builds for sm_75 alone.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <cub/block/block_scan.cuh>

constexpr int kRowLength = 256;

static __global__ void scan_rows(const float* in, float* out) {
  const unsigned at = blockIdx.x * kRowLength + threadIdx.x;
  cub::BlockScan<float, kRowLength>().InclusiveSum(in[at], out[at]);
}

static at::Tensor running_sums(const at::Tensor& rows) {
  at::Tensor sums = at::empty_like(rows);
  scan_rows<<<rows.size(0), kRowLength, 0, c10::cuda::getCurrentCUDAStream()>>>(
      rows.data_ptr<float>(), sums.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return sums;
}

TORCH_LIBRARY(lifted, library) { library.def("running_sums", running_sums); }
