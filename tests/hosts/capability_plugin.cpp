// Asks for the compute capability in every way that a program can, and prints each answer.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>

#include "tests/fakes/fat_binary.h"

#ifdef KERNELS
FAKE_FAT_BINARY(KERNELS);
#endif

extern "C" {
int cuDeviceGetAttribute(int* value, int attribute, int device);
int cuDeviceComputeCapability(int* major, int* minor, int device);
int cudaDeviceGetAttribute(int* value, int attribute, int device);
int cudaGetDeviceProperties(int* properties, int device);
}

namespace {

using GetProcAddress = int (*)(const char*, void**, int, std::uint64_t, void*);

void print_attributes(void* function) {
  int numbers[2] = {};
  for (int i = 0; i < 2; ++i)
    reinterpret_cast<decltype(&cuDeviceGetAttribute)>(function)(numbers + i, 75 + i, 0);
  std::printf("%d.%d ", numbers[0], numbers[1]);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int print_capabilities() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  print_attributes(reinterpret_cast<void*>(&cuDeviceGetAttribute));
  print_attributes(dlsym(driver, "cuDeviceGetAttribute"));
  print_attributes(reinterpret_cast<void*>(&cudaDeviceGetAttribute));
  print_attributes(dlsym(dlopen("libcudart.so.10.0", RTLD_NOW), "cudaDeviceGetAttribute"));

  // As a static runtime does from CUDA 11.3 on.
  void* function = nullptr;
  reinterpret_cast<GetProcAddress>(dlsym(driver, "cuGetProcAddress_v2"))(
      "cuGetProcAddress_v2", &function, 12000, 0, nullptr);
  reinterpret_cast<GetProcAddress>(function)("cuDeviceGetAttribute", &function, 2000, 0, nullptr);
  print_attributes(function);

  int numbers[256] = {};
  cuDeviceComputeCapability(numbers, numbers + 1, 0);
  std::printf("%d.%d ", numbers[0], numbers[1]);
  cudaGetDeviceProperties(numbers, 0);
  std::printf("%d.%d ", numbers[328 / 4], numbers[332 / 4]);
  cudaGetDeviceProperties(numbers, 1);
  std::printf("%d.%d\n", numbers[360 / 4], numbers[364 / 4]);
  return 0;
}
