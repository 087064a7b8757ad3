// The typed trtri gave way to cusolverDnXtrtri in the middle of generation 11, so a backend of the
// program's own generation may lack it too.
#include <limits>

#include "shim/cusolver/work.h"

namespace cudnn_shim::cusolver {
namespace {

bool backend_has(FunctionId id) {
  require(current_backend() != nullptr, Fault::kNotInitialized);
  return loaded_backend().slot(id) != nullptr;
}

template <class T>
Status count_inversion_work(int type, Dense handle, int uplo, int diag, int n, T* a, int lda,
                            int* lwork) {
  const auto size_for = [&](int asked) {
    return HostWork(native::DnXtrtri_bufferSize, handle, uplo, diag, n, asked, a, lda)
        .device_bytes();
  };
  // The cuSOLVER of CUDA 11.8 counts numbers where it promises bytes.
  const size_t unit = size_for(data_type::kFloat) == size_for(data_type::kDouble) ? 1 : sizeof(T);
  const size_t count = (size_for(type) + unit - 1) / unit;
  require(count <= std::numeric_limits<int>::max());
  required(lwork) = static_cast<int>(count);
  return Status::kSuccess;
}

template <class T>
Status invert(int type, Dense handle, int uplo, int diag, int n, T* a, int lda, T* work, int lwork,
              int* info) {
  require(lwork >= 0);
  return HostWork(native::DnXtrtri_bufferSize, handle, uplo, diag, n, type, a, lda)
      .lend(native::DnXtrtri, work, lwork * sizeof(T), info, uplo, diag, n, type, a, lda);
}

}  // namespace

#define TRTRI(T, type, adapter, name)                                                     \
  Status answer::adapter##_work(Dense handle, int uplo, int diag, int n, T* a, int lda,   \
                                int* lwork) {                                             \
    return backend_has(ids::cusolver##name##_bufferSize)                                  \
               ? native::name##_bufferSize(handle, uplo, diag, n, a, lda, lwork)          \
               : count_inversion_work(type, handle, uplo, diag, n, a, lda, lwork);        \
  }                                                                                       \
  Status answer::adapter(Dense handle, int uplo, int diag, int n, T* a, int lda, T* work, \
                         int lwork, int* info) {                                          \
    return backend_has(ids::cusolver##name)                                               \
               ? native::name(handle, uplo, diag, n, a, lda, work, lwork, info)           \
               : invert(type, handle, uplo, diag, n, a, lda, work, lwork, info);          \
  }
TRTRI(float, data_type::kFloat, strtri, DnStrtri)
TRTRI(double, data_type::kDouble, dtrtri, DnDtrtri)
TRTRI(Complex, data_type::kComplex, ctrtri, DnCtrtri)
TRTRI(DoubleComplex, data_type::kDoubleComplex, ztrtri, DnZtrtri)
#undef TRTRI

}  // namespace cudnn_shim::cusolver
