// The framework around static_copies.cpp.
#include <dlfcn.h>

#include <cstdio>

extern "C" {

unsigned long cudnnGetVersion();
int cudnnCreate(void** handle);
int cudnnCreateTensorDescriptor(void** descriptor);
int cublasCreate_v2(void** handle);
int cudnnCheckedByHost();
int magma_spotrs_gpu(int triangle, int n, int count, float* a, int lda, float* b, int ldb,
                     int* info);
void magma_strsm_v1(int side, int triangle, int transpose, int diagonal, int m, int n, float alpha,
                    const float* a, int lda, float* b, int ldb);
int magma_zpotrf_gpu(int triangle, int n, void* a, int lda, int* info);
void magmablas_slacpy();
struct NcclId {
  char bytes[128];
};
int ncclCommInitRank(void** comm, int ranks, NcclId id, int rank);
int ncclAllReduce(const void* from, void* to, size_t count, int type, int operation, void* comm,
                  void* stream);
int ncclRedOpCreatePreMulSum();
}

namespace {

void* object = nullptr;
const int status_in_constructor = cudnnCreateTensorDescriptor(&object);
int (*volatile const by_address)(void**) = cudnnCreateTensorDescriptor;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int use_libraries() {
  std::printf("version %lu, in a constructor %d, by address %d, cuDNN %d, cuBLAS %d, own %d\n",
              cudnnGetVersion(), status_in_constructor, by_address(&object), cudnnCreate(&object),
              cublasCreate_v2(&object), cudnnCheckedByHost());
  return 0;
}

// As a static runtime does it.
int start_gpu_and_use_libraries() {
  reinterpret_cast<int (*)(unsigned)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0);
  return use_libraries();
}

int use_the_cpu() { return static_cast<int>(cudnnGetVersion()); }

// The fake driver takes any memory for the GPU's.
int use_cholesky() {
  float a = 2;
  float b = 4;
  int info = 0;
  return magma_spotrs_gpu(122, 1, 1, &a, 1, &b, 1, &info);
}

int use_triangle() {
  const float a = 2;
  static float b = 4;
  magma_strsm_v1(141, 122, 111, 131, 1, 1, 1, &a, 1, &b, 1);
  return 0;
}

// As LAPACK's callers do, it looks only at `info`.
int use_complex_cholesky() {
  int info = 0;
  magma_zpotrf_gpu(122, 1, nullptr, 1, &info);
  return info;
}

int use_other_magma() {
  magmablas_slacpy();
  return 0;
}

int use_one_rank() {
  const int part = 42;
  int sum = 0;
  ncclCommInitRank(&object, 1, {}, 0);
  ncclAllReduce(&part, &sum, 1, 2, 0, object, nullptr);
  return sum;
}

int use_two_ranks() { return ncclCommInitRank(&object, 2, {}, 0); }
int use_own_reduction() { return ncclRedOpCreatePreMulSum(); }
}
#pragma GCC visibility pop
