// Joins each row of MAGMA to what serves it.
#include <algorithm>
#include <map>

#include "shim/magma/outcome.h"
#include "shim/magma/routines.h"
#include "support/once.h"
#include "symbols/magma/rows.h"

namespace cudnn_shim::magma {
namespace {

// Their work areas go unused, so any sizes will do.
constexpr int kBlockSize = 32;
constexpr int kAsksForSize = -1;

// Each function has its row's prototype, and returns or throws what `conclude` is to report.
template <class T>
struct Api {
  template <class Routine, class... Arguments>
  static int run(Routine routine, Arguments... arguments) {
    Call call(std::is_same_v<T, double> ? Precision::kDouble : Precision::kFloat);
    const int info = routine(call, arguments...);
    wait_for_work();
    return info;
  }

  static bool answers_size(T* work, int size) {
    required(work) = 1;
    return size == kAsksForSize;
  }

  // For a routine without an `info`. A caller that ignores its status must not get a solution.
  template <class Solve>
  static int solution_or_nan(const char* routine, int n, int count, Matrix b, int size,
                             Solve solve) {
    try {
      return solve();
    } catch (const std::exception&) {
      const int error = say_failure(routine);
      run(batch::fill_with_nan, n, count, b, size);
      return error;
    }
  }

  static int* as_integers(Info* infos) { return reinterpret_cast<int*>(infos); }

  static int geqrf_nb(int /*m*/, int /*n*/) { return kBlockSize; }
  static int getri_nb(int /*n*/) { return kBlockSize; }

  static int getrf_gpu(int m, int n, T* a, int lda, int* pivots, Info* /*info*/) {
    return run(factor_lu, m, n, Matrix{a, lda}, pivots);
  }
  static int getrf_nopiv_gpu(int m, int n, T* a, int lda, Info* info) {
    return getrf_gpu(m, n, a, lda, nullptr, info);
  }
  static int getrs_gpu(Transpose transpose, int n, int count, T* a, int lda, int* pivots, T* b,
                       int ldb, Info* /*info*/) {
    return run(solve_lu, transpose, n, count, Matrix{a, lda}, pivots, Matrix{b, ldb});
  }
  static int gesv_gpu(int n, int count, T* a, int lda, int* pivots, T* b, int ldb, Info* info) {
    require_shape(n, count, {b, ldb});
    if (const int column = getrf_gpu(n, n, a, lda, pivots, info); column != 0) return column;
    return getrs_gpu(Transpose::kNo, n, count, a, lda, pivots, b, ldb, info);
  }
  static int getri_gpu(int n, T* a, int lda, int* pivots, T* /*work*/, int /*size*/,
                       Info* /*info*/) {
    return run(invert_lu, n, Matrix{a, lda}, pivots);
  }

  static int potrf_gpu(Triangle triangle, int n, T* a, int lda, Info* /*info*/) {
    return run(factor_cholesky, triangle, n, Matrix{a, lda});
  }
  static int potrs_gpu(Triangle triangle, int n, int count, T* a, int lda, T* b, int ldb,
                       Info* /*info*/) {
    return run(solve_cholesky, triangle, n, count, Matrix{a, lda}, Matrix{b, ldb});
  }
  static int potri_gpu(Triangle triangle, int n, T* a, int lda, Info* /*info*/) {
    return run(invert_cholesky, triangle, n, Matrix{a, lda});
  }
  static void trsm_v1(Side side, Triangle triangle, Transpose transpose, Diagonal diagonal, int m,
                      int n, T alpha, T* a, int lda, T* b, int ldb) {
    run(solve_triangular, Triangular{side, triangle, transpose, diagonal}, m, n, alpha,
        Matrix{a, lda}, Matrix{b, ldb});
  }
  static void trsm(Side side, Triangle triangle, Transpose transpose, Diagonal diagonal, int m,
                   int n, T alpha, T* a, int lda, T* b, int ldb, Queue /*queue*/) {
    trsm_v1(side, triangle, transpose, diagonal, m, n, alpha, a, lda, b, ldb);
  }

  static int geqrf2_gpu(int m, int n, T* a, int lda, T* factors, Info* /*info*/) {
    return run(factor_qr, m, n, Matrix{a, lda}, factors);
  }
  static int geqrf_gpu(int m, int n, T* a, int lda, T* factors, T* /*blocks*/, Info* info) {
    return geqrf2_gpu(m, n, a, lda, factors, info);
  }
  static int orgqr_gpu(int m, int n, int k, T* a, int lda, T* factors, T* /*blocks*/,
                       int /*block_size*/, Info* /*info*/) {
    return run(form_q, m, n, k, Matrix{a, lda}, factors);
  }
  static int gels_gpu(Transpose transpose, int m, int n, int count, T* a, int lda, T* b, int ldb,
                      T* work, int size, Info* /*info*/) {
    if (answers_size(work, size)) return 0;
    return run(solve_least_squares, transpose, m, n, count, Matrix{a, lda}, Matrix{b, ldb});
  }

  static int syevd_gpu(Vectors vectors, Triangle triangle, int n, T* a, int lda, T* values,
                       T* /*copy*/, int /*ldcopy*/, T* work, int size, int* integer_work,
                       int integer_size, Info* /*info*/) {
    required(integer_work) = 1;
    if (answers_size(work, size) || integer_size == kAsksForSize) return 0;
    return run(symmetric_eigenvalues, vectors, triangle, n, Matrix{a, lda}, values);
  }
  static int geev(Vectors left, Vectors right, int n, T* a, int lda, T* real, T* imaginary,
                  T* /*vl*/, int /*ldvl*/, T* vr, int ldvr, T* work, int size, Info* /*info*/) {
    if (answers_size(work, size)) return 0;
    return run(eigenvalues, left, right, n, Matrix{a, lda}, real, imaginary, Matrix{vr, ldvr});
  }
  static int gesdd(Vectors vectors, int m, int n, T* a, int lda, T* values, T* u, int ldu, T* vt,
                   int ldvt, T* work, int size, int* /*integer_work*/, Info* /*info*/) {
    if (answers_size(work, size)) return 0;
    return run(singular_values, vectors, m, n, Matrix{a, lda}, values, Matrix{u, ldu},
               Matrix{vt, ldvt});
  }

  static int getrf_batched(int m, int n, T** a, int lda, int** pivots, Info* infos, BatchSize size,
                           Queue /*queue*/) {
    return run(batch::factor_lu, m, n, Matrix{a, lda}, pivots, as_integers(infos), size);
  }
  static int getrf_nopiv_batched(int m, int n, T** a, int lda, Info* infos, BatchSize size,
                                 Queue queue) {
    return getrf_batched(m, n, a, lda, nullptr, infos, size, queue);
  }
  static int getrs_batched(Transpose transpose, int n, int count, T** a, int lda, int** pivots,
                           T** b, int ldb, BatchSize size, Queue /*queue*/) {
    return solution_or_nan("getrs_batched", n, count, {b, ldb}, size, [&] {
      return run(batch::solve_lu, transpose, n, count, Matrix{a, lda}, pivots, Matrix{b, ldb},
                 size);
    });
  }
  static int gesv_batched(int n, int count, T** a, int lda, int** pivots, T** b, int ldb,
                          Info* infos, BatchSize size, Queue queue) {
    require_shape(n, count, {b, ldb});
    getrf_batched(n, n, a, lda, pivots, infos, size, queue);
    return run(batch::solve_lu, Transpose::kNo, n, count, Matrix{a, lda}, pivots, Matrix{b, ldb},
               size);
  }
  static int getri_outofplace_batched(int n, T** a, int lda, int** pivots, T** inverse, int ldi,
                                      Info* infos, BatchSize size, Queue /*queue*/) {
    return run(batch::invert_lu, n, Matrix{a, lda}, pivots, Matrix{inverse, ldi},
               as_integers(infos), size);
  }
  static int potrf_batched(Triangle triangle, int n, T** a, int lda, Info* infos, BatchSize size,
                           Queue /*queue*/) {
    return run(batch::factor_cholesky, triangle, n, Matrix{a, lda}, as_integers(infos), size);
  }
  static int potrs_batched(Triangle triangle, int n, int count, T** a, int lda, T** b, int ldb,
                           BatchSize size, Queue /*queue*/) {
    return solution_or_nan("potrs_batched", n, count, {b, ldb}, size, [&] {
      return run(batch::solve_cholesky, triangle, n, count, Matrix{a, lda}, Matrix{b, ldb}, size);
    });
  }
  static void trsm_batched(Side side, Triangle triangle, Transpose transpose, Diagonal diagonal,
                           int m, int n, T alpha, T** a, int lda, T** b, int ldb, BatchSize size,
                           Queue /*queue*/) {
    run(batch::solve_triangular, Triangular{side, triangle, transpose, diagonal}, m, n, alpha,
        Matrix{a, lda}, Matrix{b, ldb}, size);
  }
};

// Each routine has ended when it returns, so a queue has nothing to hold or wait for.
namespace helpers {

using Text = const char*;

// No number depends on these, and they may be called while the driver shuts down.
template <class Request>
bool has_succeeded(Request request) {
  try {
    return request(driver_with_context()) == driver_result::kSuccess;
  } catch (const std::exception&) {
    return false;
  }
}

int init() { return 0; }
int finalize() { return 0; }

void queue_create_internal(int /*device*/, Queue* queue, Text /*caller*/, Text /*file*/,
                           int /*line*/) {
  static char any_queue;
  required(queue) = reinterpret_cast<Queue>(&any_queue);
}
void queue_create_from_cuda_internal(int device, Stream /*stream*/, void* /*blas*/,
                                     void* /*sparse*/, Queue* queue, Text caller, Text file,
                                     int line) {
  queue_create_internal(device, queue, caller, file, line);
}
// The queue may stand for a stream that has work of the caller's own.
void queue_sync_internal(Queue /*queue*/, Text /*caller*/, Text /*file*/, int /*line*/) {
  has_succeeded([](const Driver& gpu) { return gpu.cuCtxSynchronize(); });
}
void queue_destroy_internal(Queue /*queue*/, Text /*caller*/, Text /*file*/, int /*line*/) {}

int malloc_pinned(void** memory, size_t bytes) {
  constexpr unsigned kForAllContexts = 1;
  required(memory) = nullptr;
  const auto allocate = [&](const Driver& gpu) {
    return gpu.cuMemHostAlloc(memory, std::max<size_t>(bytes, 1), kForAllContexts);
  };
  return has_succeeded(allocate) ? 0 : kHostAllocFailed;
}
int free_pinned_internal(void* memory, Text /*caller*/, Text /*file*/, int /*line*/) {
  const auto release = [memory](const Driver& gpu) { return gpu.cuMemFreeHost(memory); };
  return memory == nullptr || has_succeeded(release) ? 0 : kUnknownError;
}

}  // namespace helpers

// A row's name, as a template's argument.
template <size_t kSize>
struct RowName {
  constexpr RowName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize] = {};
};

template <RowName kName, class Prototype>
struct Export;

template <RowName kName, class Result, class... Arguments>
struct Export<kName, Result(Arguments...)> {
  template <Result (*kServe)(Arguments...)>
  static Result served(Arguments... arguments) {
    const auto work = [&] {
      if constexpr (std::is_void_v<Result>) {
        kServe(arguments...);
        return 0;
      } else {
        return kServe(arguments...);
      }
    };
    // A copy could need memory, and nothing would catch its failure here.
    return static_cast<Result>(conclude(kName.text, Report::among(arguments...), std::cref(work)));
  }
  static int refused(Arguments... arguments) {
    return refuse(kName.text, Report::among(arguments...));
  }
};

using Table = std::map<std::string_view, void*>;

Table make_table() {
  Table table;
#define MAGMA_ENTER(whole, Number, Real, member, ...)                              \
  {                                                                                \
    using T [[maybe_unused]] = Number;                                             \
    using R [[maybe_unused]] = Real;                                               \
    table[#whole] = reinterpret_cast<void*>(&Export<#whole, __VA_ARGS__>::member); \
  }
#define MAGMA_SERVE(whole, name, Number, Real, ...) \
  MAGMA_ENTER(whole, Number, Real, served<Api<Real>::name>, __VA_ARGS__)
#define MAGMA_REFUSE(whole, name, Number, Real, ...) \
  MAGMA_ENTER(whole, Number, Real, refused, __VA_ARGS__)
#define MAGMA_HELP(name, ...) \
  MAGMA_ENTER(magma_##name, void, void, served<helpers::name>, __VA_ARGS__)
  MAGMA_ROUTINES(MAGMA_SERVE, MAGMA_REFUSE)
  MAGMA_HELPERS(MAGMA_HELP)
  return table;
}

}  // namespace

// They are not exported under their own names, so that no shared MAGMA can be served by half.
extern "C" [[gnu::visibility("default")]] void* cudnn_shim_stand_in_for(
    const char* name, std::span<const std::string_view> /*all_names*/) {
  static constinit Once<const Table> the_table;
  const Table& table = the_table.get(make_table);
  const auto found = table.find(name);
  return found != table.end() ? found->second : nullptr;
}

}  // namespace cudnn_shim::magma
