// The matrix products whose arithmetic is named: by a data type up to generation 10, and since then
// by a compute type.
#include <cmath>
#include <cstring>

#include "capability/gpu/machine.h"
#include "shim/cublas/routes.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cublas {
namespace {

// A numbered algorithm was a kernel of its own release. Only the leave to use Tensor Cores remains.
int to_algorithm(int algorithm) {
  using namespace gemm_algorithm;
  if (algorithm >= kDefault && algorithm <= kLastPlain) return kDefault;
  require(algorithm >= kDefaultTensorOp && algorithm <= kLastTensorOp, Fault::kNotSupported);
  return kDefaultTensorOp;
}

float widen(const void* half) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, half, sizeof(bits));
  const int exponent = bits / 0x400 % 0x20;
  const int fraction = bits % 0x400;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 0x400 + fraction),
                          exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

// Half arithmetic is done in float on a GPU that is slow at it. The two factors have the type of
// the arithmetic, so those that lie in GPU memory rule that out.
class Arithmetic {
 public:
  Arithmetic(Handle handle, int type, const void* alpha, const void* beta)
      : type_(to_compute_type(type)), alpha_(alpha), beta_(beta) {
    int pointers = pointer_mode::kDevice;
    if (type_ != compute_type::kHalf || alpha == nullptr || beta == nullptr ||
        native::GetPointerMode_v2(handle, &pointers) != Status::kSuccess ||
        pointers != pointer_mode::kHost || !has_slow_half_arithmetic(current_capability())) {
      return;
    }
    wide_alpha_ = widen(alpha);
    wide_beta_ = widen(beta);
    is_widened_ = true;
  }

  bool is_widened() const { return is_widened_; }
  int type() const { return is_widened_ ? compute_type::kFloat : type_; }
  const void* alpha() const { return is_widened_ ? &wide_alpha_ : alpha_; }
  const void* beta() const { return is_widened_ ? &wide_beta_ : beta_; }

 private:
  int type_;
  const void* alpha_;
  const void* beta_;
  bool is_widened_ = false;
  float wide_alpha_ = 0;
  float wide_beta_ = 0;
};

constexpr int kHalf = data_type::kHalf;

}  // namespace

int to_compute_type(int type) {
  switch (type) {
    case data_type::kHalf:
    case data_type::kComplexHalf: return compute_type::kHalf;
    case data_type::kFloat:
    case data_type::kComplex: return compute_type::kFloat;
    case data_type::kDouble:
    case data_type::kDoubleComplex: return compute_type::kDouble;
    case data_type::kInt32: return compute_type::kInt32;
    default: require(type >= compute_type::kHalf, Fault::kNotSupported);
  }
  return type;
}

Status upgrade::gemm_ex(Handle handle, int transa, int transb, int m, int n, int k,
                        const void* alpha, const void* a, int a_type, int lda, const void* b,
                        int b_type, int ldb, const void* beta, void* c, int c_type, int ldc,
                        int compute_type, int algo) {
  const Arithmetic math(handle, compute_type, alpha, beta);
  return native::GemmEx(handle, transa, transb, m, n, k, math.alpha(), a, a_type, lda, b, b_type,
                        ldb, math.beta(), c, c_type, ldc, math.type(), to_algorithm(algo));
}

Status upgrade::gemm_batched_ex(Handle handle, int transa, int transb, int m, int n, int k,
                                const void* alpha, const void* a_array, int a_type, int lda,
                                const void* b_array, int b_type, int ldb, const void* beta,
                                void* c_array, int c_type, int ldc, int batch_count,
                                int compute_type, int algo) {
  const Arithmetic math(handle, compute_type, alpha, beta);
  return native::GemmBatchedEx(handle, transa, transb, m, n, k, math.alpha(), a_array, a_type, lda,
                               b_array, b_type, ldb, math.beta(), c_array, c_type, ldc, batch_count,
                               math.type(), to_algorithm(algo));
}

Status upgrade::gemm_strided_ex(Handle handle, int transa, int transb, int m, int n, int k,
                                const void* alpha, const void* a, int a_type, int lda,
                                int64_t stride_a, const void* b, int b_type, int ldb,
                                int64_t stride_b, const void* beta, void* c, int c_type, int ldc,
                                int64_t stride_c, int batch_count, int compute_type, int algo) {
  const Arithmetic math(handle, compute_type, alpha, beta);
  return native::GemmStridedBatchedEx(handle, transa, transb, m, n, k, math.alpha(), a, a_type, lda,
                                      stride_a, b, b_type, ldb, stride_b, math.beta(), c, c_type,
                                      ldc, stride_c, batch_count, math.type(), to_algorithm(algo));
}

Status upgrade::hgemm(Handle handle, int transa, int transb, int m, int n, int k, const void* alpha,
                      const void* a, int lda, const void* b, int ldb, const void* beta, void* c,
                      int ldc) {
  if (!Arithmetic(handle, kHalf, alpha, beta).is_widened())
    return native::Hgemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  return gemm_ex(handle, transa, transb, m, n, k, alpha, a, kHalf, lda, b, kHalf, ldb, beta, c,
                 kHalf, ldc, kHalf, gemm_algorithm::kDefault);
}

Status upgrade::hgemm_batched(Handle handle, int transa, int transb, int m, int n, int k,
                              const void* alpha, const void* a_array, int lda, const void* b_array,
                              int ldb, const void* beta, void* c_array, int ldc, int batch_count) {
  if (!Arithmetic(handle, kHalf, alpha, beta).is_widened())
    return native::HgemmBatched(handle, transa, transb, m, n, k, alpha, a_array, lda, b_array, ldb,
                                beta, c_array, ldc, batch_count);
  return gemm_batched_ex(handle, transa, transb, m, n, k, alpha, a_array, kHalf, lda, b_array,
                         kHalf, ldb, beta, c_array, kHalf, ldc, batch_count, kHalf,
                         gemm_algorithm::kDefault);
}

Status upgrade::hgemm_strided(Handle handle, int transa, int transb, int m, int n, int k,
                              const void* alpha, const void* a, int lda, int64_t stride_a,
                              const void* b, int ldb, int64_t stride_b, const void* beta, void* c,
                              int ldc, int64_t stride_c, int batch_count) {
  if (!Arithmetic(handle, kHalf, alpha, beta).is_widened())
    return native::HgemmStridedBatched(handle, transa, transb, m, n, k, alpha, a, lda, stride_a, b,
                                       ldb, stride_b, beta, c, ldc, stride_c, batch_count);
  return gemm_strided_ex(handle, transa, transb, m, n, k, alpha, a, kHalf, lda, stride_a, b, kHalf,
                         ldb, stride_b, beta, c, kHalf, ldc, stride_c, batch_count, kHalf,
                         gemm_algorithm::kDefault);
}

}  // namespace cudnn_shim::cublas
