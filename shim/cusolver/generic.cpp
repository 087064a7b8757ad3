// CUDA 11.0 brought solvers such as cusolverDnPotrf, and 13 removed them. Their successors have an
// X in the name, and take a second work area on the host.
#include <algorithm>
#include <utility>

#include "shim/cusolver/work.h"
#include "support/log.h"

namespace cudnn_shim::cusolver {
namespace {

// Xgetrf counts the places within one panel of columns in an int, and leaves the matrix if they
// overflow.
void require_countable_panel(int64_t m, int64_t n, int64_t lda) {
  constexpr int64_t kWidestPanel = 512;
  if (std::min({m, n, lda}) <= 0 ||
      (std::in_range<int>(lda) && std::in_range<int>((std::min(n, kWidestPanel) - 1) * lda + m)))
    return;
  log::say_once(log::Level::kError,
                "the backend cannot run cusolverDnGetrf where 512 columns span over 2^31 numbers; "
                "use a smaller leading dimension, or cusolverDnGeqrf");
  throw Failure(Fault::kNotSupported);
}

}  // namespace

Status upgrade::potrf_work(Dense handle, Options params, int uplo, int64_t n, int type_a,
                           const void* a, int64_t lda, int compute_type, size_t* work_bytes) {
  required(work_bytes) =
      HostWork(native::DnXpotrf_bufferSize, handle, params, uplo, n, type_a, a, lda, compute_type)
          .device_bytes();
  return Status::kSuccess;
}

Status upgrade::potrf(Dense handle, Options params, int uplo, int64_t n, int type_a, void* a,
                      int64_t lda, int compute_type, void* work, size_t work_bytes, int* info) {
  return HostWork(native::DnXpotrf_bufferSize, handle, params, uplo, n, type_a, a, lda,
                  compute_type)
      .lend(native::DnXpotrf, work, work_bytes, info, params, uplo, n, type_a, a, lda,
            compute_type);
}

Status upgrade::getrf_work(Dense handle, Options params, int64_t m, int64_t n, int type_a,
                           const void* a, int64_t lda, int compute_type, size_t* work_bytes) {
  required(work_bytes) =
      HostWork(native::DnXgetrf_bufferSize, handle, params, m, n, type_a, a, lda, compute_type)
          .device_bytes();
  return Status::kSuccess;
}

Status upgrade::getrf(Dense handle, Options params, int64_t m, int64_t n, int type_a, void* a,
                      int64_t lda, int64_t* ipiv, int compute_type, void* work, size_t work_bytes,
                      int* info) {
  require_countable_panel(m, n, lda);
  return HostWork(native::DnXgetrf_bufferSize, handle, params, m, n, type_a, a, lda, compute_type)
      .lend(native::DnXgetrf, work, work_bytes, info, params, m, n, type_a, a, lda, ipiv,
            compute_type);
}

Status upgrade::geqrf_work(Dense handle, Options params, int64_t m, int64_t n, int type_a,
                           const void* a, int64_t lda, int type_tau, const void* tau,
                           int compute_type, size_t* work_bytes) {
  required(work_bytes) = HostWork(native::DnXgeqrf_bufferSize, handle, params, m, n, type_a, a, lda,
                                  type_tau, tau, compute_type)
                             .device_bytes();
  return Status::kSuccess;
}

Status upgrade::geqrf(Dense handle, Options params, int64_t m, int64_t n, int type_a, void* a,
                      int64_t lda, int type_tau, void* tau, int compute_type, void* work,
                      size_t work_bytes, int* info) {
  return HostWork(native::DnXgeqrf_bufferSize, handle, params, m, n, type_a, a, lda, type_tau, tau,
                  compute_type)
      .lend(native::DnXgeqrf, work, work_bytes, info, params, m, n, type_a, a, lda, type_tau, tau,
            compute_type);
}

Status upgrade::syevd_work(Dense handle, Options params, int jobz, int uplo, int64_t n, int type_a,
                           const void* a, int64_t lda, int type_w, const void* w, int compute_type,
                           size_t* work_bytes) {
  required(work_bytes) = HostWork(native::DnXsyevd_bufferSize, handle, params, jobz, uplo, n,
                                  type_a, a, lda, type_w, w, compute_type)
                             .device_bytes();
  return Status::kSuccess;
}

Status upgrade::syevd(Dense handle, Options params, int jobz, int uplo, int64_t n, int type_a,
                      void* a, int64_t lda, int type_w, void* w, int compute_type, void* work,
                      size_t work_bytes, int* info) {
  return HostWork(native::DnXsyevd_bufferSize, handle, params, jobz, uplo, n, type_a, a, lda,
                  type_w, w, compute_type)
      .lend(native::DnXsyevd, work, work_bytes, info, params, jobz, uplo, n, type_a, a, lda, type_w,
            w, compute_type);
}

Status upgrade::syevdx_work(Dense handle, Options params, int jobz, int range, int uplo, int64_t n,
                            int type_a, const void* a, int64_t lda, void* vl, void* vu, int64_t il,
                            int64_t iu, int64_t* meig, int type_w, const void* w, int compute_type,
                            size_t* work_bytes) {
  required(work_bytes) = HostWork(native::DnXsyevdx_bufferSize, handle, params, jobz, range, uplo,
                                  n, type_a, a, lda, vl, vu, il, iu, meig, type_w, w, compute_type)
                             .device_bytes();
  return Status::kSuccess;
}

Status upgrade::syevdx(Dense handle, Options params, int jobz, int range, int uplo, int64_t n,
                       int type_a, void* a, int64_t lda, void* vl, void* vu, int64_t il, int64_t iu,
                       int64_t* meig64, int type_w, void* w, int compute_type, void* work,
                       size_t work_bytes, int* info) {
  return HostWork(native::DnXsyevdx_bufferSize, handle, params, jobz, range, uplo, n, type_a, a,
                  lda, vl, vu, il, iu, meig64, type_w, w, compute_type)
      .lend(native::DnXsyevdx, work, work_bytes, info, params, jobz, range, uplo, n, type_a, a, lda,
            vl, vu, il, iu, meig64, type_w, w, compute_type);
}

Status upgrade::gesvd_work(Dense handle, Options params, signed char jobu, signed char jobvt,
                           int64_t m, int64_t n, int type_a, const void* a, int64_t lda, int type_s,
                           const void* s, int type_u, const void* u, int64_t ldu, int type_vt,
                           const void* vt, int64_t ldvt, int compute_type, size_t* work_bytes) {
  required(work_bytes) =
      HostWork(native::DnXgesvd_bufferSize, handle, params, jobu, jobvt, m, n, type_a, a, lda,
               type_s, s, type_u, u, ldu, type_vt, vt, ldvt, compute_type)
          .device_bytes();
  return Status::kSuccess;
}

Status upgrade::gesvd(Dense handle, Options params, signed char jobu, signed char jobvt, int64_t m,
                      int64_t n, int type_a, void* a, int64_t lda, int type_s, void* s, int type_u,
                      void* u, int64_t ldu, int type_vt, void* vt, int64_t ldvt, int compute_type,
                      void* work, size_t work_bytes, int* info) {
  return HostWork(native::DnXgesvd_bufferSize, handle, params, jobu, jobvt, m, n, type_a, a, lda,
                  type_s, s, type_u, u, ldu, type_vt, vt, ldvt, compute_type)
      .lend(native::DnXgesvd, work, work_bytes, info, params, jobu, jobvt, m, n, type_a, a, lda,
            type_s, s, type_u, u, ldu, type_vt, vt, ldvt, compute_type);
}

}  // namespace cudnn_shim::cusolver
