// A kernel whose tile depends on the architecture that it was compiled for, launched by a host that
// works the tile out from the compute capability. Tuned libraries are full of these.
#include <cstdio>

constexpr int kCount = 4096;

__global__ void count_visits(int* visits) {
#if __CUDA_ARCH__ >= 800
  constexpr int kTile = 2;
#else
  constexpr int kTile = 4;
#endif
  for (int i = 0; i < kTile; ++i) atomicAdd(visits, 1);
}

int main(int argc, char** /*argv*/) {
  cudaDeviceProp properties{};
  int major = 0;
  cudaGetDeviceProperties(&properties, 0);
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  const bool believes_old = argc > 1 || properties.major < 8;

  int* visits = nullptr;
  int total = 0;
  cudaMalloc(&visits, sizeof(int));
  cudaMemset(visits, 0, sizeof(int));
  count_visits<<<kCount / (believes_old ? 4 : 2), 1>>>(visits);
  const cudaError_t status = cudaMemcpy(&total, visits, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("shown %d.%d and %d, result %s\n", properties.major, properties.minor, major,
              total == kCount ? "right" : "WRONG");
  return status;
}
