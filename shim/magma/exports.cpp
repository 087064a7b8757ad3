// The functions of MAGMA that PyTorch calls, in float and in double.
#include <algorithm>
#include <map>

#include "shim/magma/routines.h"
#include "support/once.h"

namespace cudnn_shim::magma {
namespace {

// Their work areas go unused, so any sizes will do.
constexpr int kBlockSize = 32;
constexpr int kAsksForSize = -1;

template <class Number>
struct Api {
  static constexpr Precision kPrecision =
      std::is_same_v<Number, double> ? Precision::kDouble : Precision::kFloat;

  template <class Routine, class... Arguments>
  static int run(const char* name, Routine routine, Arguments... arguments) {
    return perform(name, kPrecision, [&](Call& call) { return routine(call, arguments...); });
  }

  static bool answers_size(Number* work, int size, int* info) {
    work[0] = 1;
    *info = 0;
    return size == kAsksForSize;
  }

  // Callers look only at the array.
  static int noted_in(int* infos, int size, int error) {
    if (error == 0) return 0;
    perform("batch", kPrecision, [&](Call& /*call*/) {
      copy_bytes(infos, std::vector<int>(size, error).data(), size * sizeof(int));
      return 0;
    });
    return error;
  }

  // For a routine that can report nothing: its result must not look like one.
  static void spoil(const Call& call, int m, int n, Matrix b) {
    constexpr unsigned char kOfNan = 0xff;
    for (int column = 0; column < n; ++column)
      driver().cuMemsetD8Async(
          static_cast<Number*>(b.data) + static_cast<size_t>(column) * b.stride, kOfNan,
          call.bytes(m), nullptr);
  }

  static int getrf_gpu(int m, int n, Number* a, int lda, int* pivots, int* info) {
    return *info = run("getrf", factor_lu, m, n, Matrix{a, lda}, pivots);
  }
  static int getrf_nopiv_gpu(int m, int n, Number* a, int lda, int* info) {
    return getrf_gpu(m, n, a, lda, nullptr, info);
  }
  static int getrs_gpu(Transpose transpose, int n, int count, Number* a, int lda, int* pivots,
                       Number* b, int ldb, int* info) {
    return *info =
               run("getrs", solve_lu, transpose, n, count, Matrix{a, lda}, pivots, Matrix{b, ldb});
  }
  static int gesv_gpu(int n, int count, Number* a, int lda, int* pivots, Number* b, int ldb,
                      int* info) {
    if (getrf_gpu(n, n, a, lda, pivots, info) != 0) return *info;
    return getrs_gpu(Transpose::kNo, n, count, a, lda, pivots, b, ldb, info);
  }
  static int getri_gpu(int n, Number* a, int lda, int* pivots, Number* /*work*/, int /*size*/,
                       int* info) {
    return *info = run("getri", invert_lu, n, Matrix{a, lda}, pivots);
  }

  static int potrf_gpu(Triangle triangle, int n, Number* a, int lda, int* info) {
    return *info = run("potrf", factor_cholesky, triangle, n, Matrix{a, lda});
  }
  static int potrs_gpu(Triangle triangle, int n, int count, Number* a, int lda, Number* b, int ldb,
                       int* info) {
    return *info = run("potrs", solve_cholesky, triangle, n, count, Matrix{a, lda}, Matrix{b, ldb});
  }
  static int potri_gpu(Triangle triangle, int n, Number* a, int lda, int* info) {
    return *info = run("potri", invert_cholesky, triangle, n, Matrix{a, lda});
  }
  static void trsm_v1(Side side, Triangle triangle, Transpose transpose, Diagonal diagonal, int m,
                      int n, Number alpha, Number* a, int lda, Number* b, int ldb) {
    if (run("trsm", solve_triangular, Triangular{side, triangle, transpose, diagonal}, m, n, alpha,
            Matrix{a, lda}, Matrix{b, ldb}) == 0)
      return;
    perform("trsm", kPrecision, [&](Call& call) {
      spoil(call, m, n, {b, ldb});
      return 0;
    });
  }

  static int geqrf2_gpu(int m, int n, Number* a, int lda, Number* factors, int* info) {
    return *info = run("geqrf", factor_qr, m, n, Matrix{a, lda}, factors);
  }
  static int geqrf_gpu(int m, int n, Number* a, int lda, Number* factors, Number* /*blocks*/,
                       int* info) {
    return geqrf2_gpu(m, n, a, lda, factors, info);
  }
  static int orgqr_gpu(int m, int n, int k, Number* a, int lda, Number* factors, Number* /*blocks*/,
                       int /*block_size*/, int* info) {
    return *info = run("orgqr", form_q, m, n, k, Matrix{a, lda}, factors);
  }
  static int gels_gpu(Transpose transpose, int m, int n, int count, Number* a, int lda, Number* b,
                      int ldb, Number* work, int size, int* info) {
    if (answers_size(work, size, info)) return 0;
    return *info = run("gels", solve_least_squares, transpose, m, n, count, Matrix{a, lda},
                       Matrix{b, ldb});
  }

  static int syevd_gpu(Vectors vectors, Triangle triangle, int n, Number* a, int lda,
                       Number* values, Number* /*copy*/, int /*ldcopy*/, Number* work, int size,
                       int* integer_work, int integer_size, int* info) {
    integer_work[0] = 1;
    if (answers_size(work, size, info) || integer_size == kAsksForSize) return 0;
    return *info =
               run("syevd", symmetric_eigenvalues, vectors, triangle, n, Matrix{a, lda}, values);
  }
  static int geev(Vectors left, Vectors right, int n, Number* a, int lda, Number* real,
                  Number* imaginary, Number* /*vl*/, int /*ldvl*/, Number* vr, int ldvr,
                  Number* work, int size, int* info) {
    if (answers_size(work, size, info)) return 0;
    return *info = run("geev", eigenvalues, left, right, n, Matrix{a, lda}, real, imaginary,
                       Matrix{vr, ldvr});
  }
  static int gesdd(Vectors vectors, int m, int n, Number* a, int lda, Number* values, Number* u,
                   int ldu, Number* vt, int ldvt, Number* work, int size, int* /*integer_work*/,
                   int* info) {
    if (answers_size(work, size, info)) return 0;
    return *info = run("gesdd", singular_values, vectors, m, n, Matrix{a, lda}, values,
                       Matrix{u, ldu}, Matrix{vt, ldvt});
  }

  // Each of these ends in a queue, which a call has no use for.
  static int getrf_batched(int m, int n, Number** a, int lda, int** pivots, int* infos, int size) {
    return noted_in(
        infos, size,
        run("getrf_batched", batch::factor_lu, m, n, Matrix{a, lda}, pivots, infos, size));
  }
  static int getrf_nopiv_batched(int m, int n, Number** a, int lda, int* infos, int size) {
    return getrf_batched(m, n, a, lda, nullptr, infos, size);
  }
  static int getrs_batched(Transpose transpose, int n, int count, Number** a, int lda, int** pivots,
                           Number** b, int ldb, int size) {
    return run("getrs_batched", batch::solve_lu, transpose, n, count, Matrix{a, lda}, pivots,
               Matrix{b, ldb}, size);
  }
  static int gesv_batched(int n, int count, Number** a, int lda, int** pivots, Number** b, int ldb,
                          int* infos, int size) {
    if (const int error = getrf_batched(n, n, a, lda, pivots, infos, size)) return error;
    return noted_in(infos, size,
                    getrs_batched(Transpose::kNo, n, count, a, lda, pivots, b, ldb, size));
  }
  static int getri_outofplace_batched(int n, Number** a, int lda, int** pivots, Number** inverse,
                                      int ldi, int* infos, int size) {
    return noted_in(infos, size,
                    run("getri_batched", batch::invert_lu, n, Matrix{a, lda}, pivots,
                        Matrix{inverse, ldi}, infos, size));
  }
  static int potrf_batched(Triangle triangle, int n, Number** a, int lda, int* infos, int size) {
    return noted_in(
        infos, size,
        run("potrf_batched", batch::factor_cholesky, triangle, n, Matrix{a, lda}, infos, size));
  }
  static int potrs_batched(Triangle triangle, int n, int count, Number** a, int lda, Number** b,
                           int ldb, int size) {
    return run("potrs_batched", batch::solve_cholesky, triangle, n, count, Matrix{a, lda},
               Matrix{b, ldb}, size);
  }
  static void trsm_batched(Side side, Triangle triangle, Transpose transpose, Diagonal diagonal,
                           int m, int n, Number alpha, Number** a, int lda, Number** b, int ldb,
                           int size) {
    if (run("trsm_batched", batch::solve_triangular,
            Triangular{side, triangle, transpose, diagonal}, m, n, alpha, Matrix{a, lda},
            Matrix{b, ldb}, size) == 0)
      return;
    perform("trsm_batched", kPrecision, [&](Call& call) {
      for (void* matrix : batch::addresses_in(b, size)) spoil(call, m, n, {matrix, ldb});
      return 0;
    });
  }
};

int succeed() { return 0; }
int block_size() { return kBlockSize; }

void create_queue(int /*device*/, Stream /*stream*/, void* /*blas*/, void* /*sparse*/,
                  void** queue) {
  static char any_queue;
  *queue = &any_queue;
}

int allocate_pinned(void** memory, size_t bytes) {
  constexpr unsigned kForAllContexts = 1;
  *memory = nullptr;
  return perform("malloc_pinned", Precision::kFloat, [&](Call& /*call*/) {
    return driver().cuMemHostAlloc(memory, std::max<size_t>(bytes, 1), kForAllContexts) == 0
               ? 0
               : kHostAllocFailed;
  });
}

int free_pinned(void* memory) {
  return perform("free_pinned", Precision::kFloat, [memory](Call& /*call*/) {
    return memory == nullptr || driver().cuMemFreeHost(memory) == 0 ? 0 : kUnknownError;
  });
}

using Table = std::map<std::string, void*, std::less<>>;

template <class Function>
void* erased(Function* function) {
  return reinterpret_cast<void*>(function);
}

// A star stands for the precision's letter.
template <class Number>
void add_routines(char letter, Table& table) {
  using Its = Api<Number>;
  const std::pair<std::string, void*> routines[] = {
      {"magma_*getrf_gpu", erased(Its::getrf_gpu)},
      {"magma_*getrf_nopiv_gpu", erased(Its::getrf_nopiv_gpu)},
      {"magma_*getrs_gpu", erased(Its::getrs_gpu)},
      {"magma_*gesv_gpu", erased(Its::gesv_gpu)},
      {"magma_*getri_gpu", erased(Its::getri_gpu)},
      {"magma_*potrf_gpu", erased(Its::potrf_gpu)},
      {"magma_*potrs_gpu", erased(Its::potrs_gpu)},
      {"magma_*potri_gpu", erased(Its::potri_gpu)},
      {"magma_*trsm_v1", erased(Its::trsm_v1)},
      {"magma_*geqrf2_gpu", erased(Its::geqrf2_gpu)},
      {"magma_*geqrf_gpu", erased(Its::geqrf_gpu)},
      {"magma_*orgqr_gpu", erased(Its::orgqr_gpu)},
      {"magma_*gels_gpu", erased(Its::gels_gpu)},
      {"magma_*syevd_gpu", erased(Its::syevd_gpu)},
      {"magma_*geev", erased(Its::geev)},
      {"magma_*gesdd", erased(Its::gesdd)},
      {"magma_*getrf_batched", erased(Its::getrf_batched)},
      {"magma_*getrf_nopiv_batched", erased(Its::getrf_nopiv_batched)},
      {"magma_*getrs_batched", erased(Its::getrs_batched)},
      {"magma_*gesv_batched", erased(Its::gesv_batched)},
      {"magma_*getri_outofplace_batched", erased(Its::getri_outofplace_batched)},
      {"magma_*potrf_batched", erased(Its::potrf_batched)},
      {"magma_*potrs_batched", erased(Its::potrs_batched)},
      {"magmablas_*trsm_batched", erased(Its::trsm_batched)},
      {"magma_get_*geqrf_nb", erased(block_size)},
      {"magma_get_*getri_nb", erased(block_size)}};
  for (auto [name, function] : routines) {
    name[name.find('*')] = letter;
    table[name] = function;
  }
}

Table make_table() {
  Table table = {{"magma_init", erased(succeed)},
                 {"magma_finalize", erased(succeed)},
                 {"magma_queue_create_from_cuda_internal", erased(create_queue)},
                 {"magma_queue_destroy_internal", erased(succeed)},
                 {"magma_malloc_pinned", erased(allocate_pinned)},
                 {"magma_free_pinned_internal", erased(free_pinned)}};
  add_routines<float>('s', table);
  add_routines<double>('d', table);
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
