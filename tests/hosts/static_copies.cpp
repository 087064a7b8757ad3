// Plays cuDNN 7.1.4, cuBLAS 10.2, MAGMA and NCCL as a framework links them in, with code for GPUs
// up to 7.0. Every call that reaches this code gives kOwnStatus.
#include "tests/fakes/fat_binary.h"

namespace {

constexpr int kOwnStatus = 1234;

[[gnu::used]] constexpr char kInnerText[] = "CUDNN_LOGDEST_DBG";
[[gnu::used]] constexpr char kLoggedName[] = "cudnnCreateTensorDescriptor";

// The framework's own module has PTX, and that of the libraries has none.
[[gnu::section(".nv_fatbin"), gnu::used]] constexpr struct {
  cudnn_shim::test::FakeFatBinary<50, 60, 70, -50> own;
  cudnn_shim::test::FakeFatBinary<50, 60, 70> libraries;
} kModules;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

unsigned long cudnnGetVersion() { return 7104; }
int cudnnCreate(void** /*handle*/) { return kOwnStatus; }
int cudnnCreateTensorDescriptor(void** /*descriptor*/) { return kOwnStatus; }
// Shorter than a jump.
int cudnnDestroyTensorDescriptor(void* /*descriptor*/) { return 0; }

unsigned long cublasLtGetVersion() { return 10202; }
int cublasCreate_v2(void** /*handle*/) { return kOwnStatus; }

int magma_queue_create_internal() { return kOwnStatus; }
int magma_spotrs_gpu() { return kOwnStatus; }
int magma_strsm_v1() { return kOwnStatus; }
int magma_zpotrf_gpu() { return kOwnStatus; }
int magmablas_slacpy() { return kOwnStatus; }
int ncclCommInitRank() { return kOwnStatus; }
int ncclAllReduce() { return kOwnStatus; }
int ncclGroupEnd() { return kOwnStatus; }
int ncclRedOpCreatePreMulSum() { return kOwnStatus; }

// A backend of the tests uses these two names too.
int cublasLtLoggerSetLevel(int /*level*/) { return kOwnStatus; }
int fake_private_variable = kOwnStatus;

// The framework's own, though it has the library's form.
int cudnnCheckedByHost() { return kOwnStatus; }
}
#pragma GCC visibility pop
