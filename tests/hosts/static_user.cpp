// The framework around static_copies.cpp.
#include <cmath>
#include <cstdio>

extern "C" {

unsigned long cudnnGetVersion();
int cudnnCreate(void** handle);
int cudnnCreateTensorDescriptor(void** descriptor);
int cublasCreate_v2(void** handle);
int cudnnCheckedByHost();
int magma_spotrf_gpu(int triangle, int n, float* a, int lda, int* info);
void magma_strsm_v1(int side, int triangle, int transpose, int diagonal, int m, int n, float alpha,
                    const float* a, int lda, float* b, int ldb);
int magma_zheevd();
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

// The fake driver takes any memory for the GPU's.
int use_cholesky() {
  float a = 4;
  int info = 0;
  return magma_spotrf_gpu(122, 1, &a, 1, &info);
}

int use_triangle() {
  const float a = 2;
  static float b = 4;
  magma_strsm_v1(141, 122, 111, 131, 1, 1, 1, &a, 1, &b, 1);
  return std::isnan(b) ? 1 : 0;
}

int use_other_magma() { return magma_zheevd(); }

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
