// Under CUDNN_SHIM_FAST, a large float product may run as a 1x1 convolution of our own kernels.
#include <algorithm>
#include <bit>

#include "shim/cublas/routes.h"
#include "shim/gpu/driver.h"
#include "shim/gpu/timing.h"
#include "shim/kernels/contest.h"
#include "shim/kernels/kernels.h"
#include "support/once_map.h"

namespace cudnn_shim::cublas {
namespace {

// In a smaller or thinner one, splitting the matrices takes longer than it saves.
constexpr double kLeastMultiplications = 2e9;
constexpr int kLeastSide = 128;

struct Matrix {
  const void* data;
  int leading;
  int operation;  // 0 as it is, 1 or 2 transposed

  bool holds(int rows, int columns) const {
    return data != nullptr && operation >= 0 && operation <= 2 &&
           leading >= (operation == 0 ? rows : columns) &&
           1.0 * leading * (operation == 0 ? columns : rows) <= INT32_MAX;
  }
  float* floats() const { return static_cast<float*>(const_cast<void*>(data)); }
  int row_stride() const { return operation == 0 ? 1 : leading; }
  int column_stride() const { return operation == 0 ? leading : 1; }
};

// C's rows are pixels, and its columns are filters.
struct Product {
  Handle handle;
  int m, n, k;
  const void* alpha;
  const void* beta;
  Matrix a, b, c;

  Status by_backend(void* result) const {
    return native::Sgemm_v2(handle, a.operation, b.operation, m, n, k, alpha, a.data, a.leading,
                            b.data, b.leading, beta, result, c.leading);
  }

  // The kernels count elements in 32 bits. Wrong arguments are left for the backend to name.
  bool is_worth_trying() const {
    const bool is_large =
        std::min({m, n, k}) >= kLeastSide && 1.0 * m * n * k >= kLeastMultiplications;
    int pointers = pointer_mode::kDevice;
    int math = math_mode::kTensorOp;
    return (kernels::are_forced() || (settings().fast && is_large)) && a.holds(m, k) &&
           b.holds(k, n) && c.holds(m, n) && alpha != nullptr && beta != nullptr &&
           native::GetPointerMode_v2(handle, &pointers) == Status::kSuccess &&
           pointers == pointer_mode::kHost &&
           native::GetMathMode(handle, &math) == Status::kSuccess &&
           (math & ~math_mode::kFullPrecisionSumsFlag) == math_mode::kDefault &&
           *static_cast<const float*>(alpha) != 0;
  }

  bool by_kernels(const kernels::Kernels& kernels, const ScratchPool& pool, Stream stream,
                  void* result) const {
    const ScratchPool::Loan workspace(pool, stream, kernels.plan().workspace_bytes);
    if (workspace.get() == nullptr) return false;
    kernels.run(stream,
                {{a.floats(), {0, a.column_stride(), 0, 0, a.row_stride()}},
                 {b.floats(), {b.column_stride(), b.row_stride(), 0, 0, 0}},
                 {static_cast<float*>(result), {0, c.leading, 0, 0, 1}},
                 *static_cast<const float*>(alpha),
                 *static_cast<const float*>(beta)},
                workspace.get());
    return true;
  }

  // Products whose sides are within a factor of two share one contest.
  std::array<int, 5> kind() const {
    const auto order = [](int side) {
      return static_cast<int>(std::bit_width(static_cast<unsigned>(side)));
    };
    return {order(m), order(n), order(k), std::min(a.operation, 1), std::min(b.operation, 1)};
  }
};

enum Verdict : int { kTheirs, kOurs, kOpen };

struct Standing {
  std::atomic<int> verdict{kOpen};
  std::atomic<unsigned> calls{0};
};

Verdict hold_contest(const Product& product, const kernels::Plan& plan, const ScratchPool& pool,
                     Stream stream) {
  pool.keep_memory();
  if (kernels::are_forced()) return kOurs;
  std::string work = concat("sgemm ", pool.bound());
  for (const int number : product.kind()) work += concat(" ", number);
  const std::string question = kernels::question_about(plan, work);
  const Timings timings;
  if (const std::vector<int> stored = timings.read(question); stored.size() == 1)
    return stored[0] == kOurs ? kOurs : kTheirs;
  const auto loaded = kernels::Kernels::of(plan);
  if (!loaded) return kTheirs;
  const size_t elements = static_cast<size_t>(product.c.leading) * (product.n - 1) + product.m;
  const std::optional<bool> wins = kernels::ours_win(
      {stream, pool, elements * sizeof(float), false,
       [&](void* result) { return product.by_backend(result) == Status::kSuccess; },
       [&](void* result) { return product.by_kernels(*loaded, pool, stream, result); }});
  if (!wins) return kOpen;
  timings.write(question, {*wins ? kOurs : kTheirs});
  return *wins ? kOurs : kTheirs;
}

// Whether it was done.
bool try_kernels(const Product& product) {
  static constinit OnceMap<std::pair<uint64_t, std::array<int, 5>>, Standing> standings;
  const OutsideCapture outside_capture;
  Standing& standing =
      standings.get({current_context_id(), product.kind()}, [] { return Standing(); });
  if (standing.verdict == kTheirs) return false;
  Stream stream = nullptr;
  check(native::GetStream_v2(product.handle, &stream));
  const ScratchPool* pool = ScratchPool::of(current_device());
  if (pool == nullptr || is_capturing(stream)) return false;
  const auto plan = kernels::plan_here({kernels::Pass::kForward,
                                        {1, product.k, 1, 1, product.m},
                                        {product.n, product.k, 1, 1, 1},
                                        {1, product.n, 1, 1, product.m}},
                                       {pool->bound()});
  if (!plan) return false;
  // An open contest is held again, ever more rarely.
  if (standing.verdict == kOpen && std::has_single_bit(++standing.calls))
    standing.verdict = hold_contest(product, *plan, *pool, stream);
  const auto loaded = standing.verdict == kOurs ? kernels::Kernels::of(*plan) : std::nullopt;
  if (!loaded || !product.by_kernels(*loaded, *pool, stream, product.c.floats())) return false;
  if (log::enabled(log::Level::kInfo))
    session().count_event("matrix products ran as the shim's own kernels");
  return true;
}

}  // namespace

Status upgrade::sgemm(Handle handle, int transa, int transb, int m, int n, int k, const void* alpha,
                      const void* a, int lda, const void* b, int ldb, const void* beta, void* c,
                      int ldc) {
  const Product product{handle,           m,          n, k, alpha, beta, {a, lda, transa},
                        {b, ldb, transb}, {c, ldc, 0}};
  try {
    if (product.is_worth_trying() && try_kernels(product)) return Status::kSuccess;
  } catch (const Failure& failure) {
    if (failure.fault != Fault::kOutOfMemory) throw;
  }
  return product.by_backend(c);
}

}  // namespace cudnn_shim::cublas
