// csrsv2 and csrsm2, by their relatives for block matrices, with blocks of one entry. SpSV and SpSM
// would not do: they report no zero pivot, and they copy the values during the analysis, whereas
// programs analyse a pattern first and factor into it afterwards.
#include <algorithm>
#include <limits>

#include "shim/cusparse/conversions.h"

namespace cudnn_shim::cusparse {
namespace {

constexpr int kBlocksByRows = 0;
constexpr int kBlockSide = 1;
// bsrsm2 leaves its memory when it has tens of thousands of right-hand sides, and it counts places,
// and the bytes of its buffer, in an int.
constexpr int kMostSides = 1024;
constexpr int kMostNumbers = 1 << 26;

// What a program's info object is.
struct Analysis {
  Info of_backend = nullptr;
  bool is_sorted = true;
};

Analysis& analysis_in(Info info) { return required(reinterpret_cast<Analysis*>(info)); }

Status create_analysis(Status (*create)(Info*), Info* info) {
  Info& result = required(info);
  auto analysis = std::make_unique<Analysis>();
  check(create(&analysis->of_backend));
  result = reinterpret_cast<Info>(analysis.release());
  return Status::kSuccess;
}

Status destroy_analysis(Status (*destroy)(Info), Info info) {
  const std::unique_ptr<Analysis> analysis(reinterpret_cast<Analysis*>(info));
  return analysis != nullptr ? destroy(analysis->of_backend) : Status::kSuccess;
}

// op(a), of which the descriptor names one triangle.
struct System {
  System(int operation, int m, int nnz, Descr described, const void* values, const int* offsets,
         const int* indices, Info info)
      : op(operation),
        descr(described),
        a{m, m, nnz, values, offsets, indices, base_of(described)},
        analysis(analysis_in(info)) {
    check_operation(op);
    check_shape(a);
  }

  int op;
  Descr descr;
  Csr a;
  Analysis& analysis;
  Owned<Descr, native::DestroyMatDescr> own_descr;
};

bool has_sorted_rows(const Call& call, const Csr& given) {
  const Csr a = recounted(call, given);
  require(a.count == given.count);
  if (a.count == 0) return true;
  const std::vector<int> offsets = call.read(a.offsets, a.rows + size_t{1});
  const std::vector<int> indices = call.read(a.indices, a.count);
  require(std::is_sorted(offsets.begin(), offsets.end()));
  for (int row = 0; row < a.rows; ++row) {
    if (!std::is_sorted(indices.begin() + offsets[row] - a.base,
                        indices.begin() + offsets[row + 1] - a.base))
      return false;
  }
  return true;
}

// Transposing sorts.
void sort_rows(Call& call, System& system) {
  if (!system.analysis.is_sorted) system.a = transposed(call, transposed(call, system.a));
}

// bsrsm2 promises to transpose nothing.
void apply_operation(Call& call, System& system) {
  if (system.op == operation::kPlain) return;
  system.a = transposed(call, system.a);
  if (system.op == operation::kConjugateTranspose) system.a = conjugated(call, system.a);
  system.own_descr = describe_base(system.a.base);
  Descr mirrored = system.own_descr.get();
  check(native::SetMatDiagType(mirrored, native::GetMatDiagType(system.descr)));
  check(native::SetMatFillMode(mirrored, 1 - native::GetMatFillMode(system.descr)));
  system.descr = mirrored;
  system.op = operation::kPlain;
}

int vector_buffer_bytes(const Call& call, const System& system) {
  const Csr& a = system.a;
  if (a.rows == 0) return kUnusedBufferBytes;
  int bytes = 0;
  check(FOR_TYPE(call, bsrsv2_bufferSize)(call.handle(), kBlocksByRows, system.op, a.rows, a.count,
                                          system.descr, const_cast<void*>(a.values), a.offsets,
                                          a.indices, kBlockSide, system.analysis.of_backend,
                                          &bytes));
  return bytes;
}

void analyse_vector_system(Call& call, System system, int policy, void* buffer) {
  const Csr& a = system.a;
  if (a.rows == 0) return;
  system.analysis.is_sorted = has_sorted_rows(call, a);
  sort_rows(call, system);
  check(FOR_TYPE(call, bsrsv2_analysis)(call.handle(), kBlocksByRows, system.op, a.rows, a.count,
                                        system.descr, a.values, a.offsets, a.indices, kBlockSide,
                                        system.analysis.of_backend, policy, buffer));
}

void solve_vector_system(Call& call, System system, const void* alpha, const void* f, void* x,
                         int policy, void* buffer) {
  const Csr& a = system.a;
  if (a.rows == 0) return;
  sort_rows(call, system);
  check(FOR_TYPE(call, bsrsv2_solve)(call.handle(), kBlocksByRows, system.op, a.rows, a.count,
                                     alpha, system.descr, a.values, a.offsets, a.indices,
                                     kBlockSide, system.analysis.of_backend, f, x, policy, buffer));
}

// The right-hand sides of csrsm2, which the solutions replace.
struct Sides {
  int op;
  int count;
  const void* values;
  int stride;

  bool are_none_for(const Csr& a) const {
    require(op == operation::kPlain || op == operation::kTranspose);
    require(count >= 0 && stride >= (op == operation::kPlain ? a.rows : count));
    if (op == operation::kTranspose && int64_t{a.rows} * stride > std::numeric_limits<int>::max())
      refuse("solve for transposed right-hand sides of over 2^31 numbers; store them by columns");
    return a.rows == 0 || count == 0;
  }

  int most_at_once(int length) const {
    return std::min({count, kMostSides, std::max(kMostNumbers / length, 1)});
  }
};

size_t matrix_buffer_bytes(const Call& call, const System& system, const Sides& b) {
  const Csr& a = system.a;
  if (b.are_none_for(a)) return kUnusedBufferBytes;
  int bytes = 0;
  check(FOR_TYPE(call, bsrsm2_bufferSize)(call.handle(), kBlocksByRows, operation::kPlain, b.op,
                                          a.rows, b.most_at_once(a.rows), a.count, system.descr,
                                          const_cast<void*>(a.values), a.offsets, a.indices,
                                          kBlockSide, system.analysis.of_backend, &bytes));
  return bytes;
}

void analyse_matrix_system(Call& call, System system, const Sides& b, int policy, void* buffer) {
  const Csr& a = system.a;
  if (b.are_none_for(a)) return;
  system.analysis.is_sorted = has_sorted_rows(call, a);
  sort_rows(call, system);
  apply_operation(call, system);
  check(FOR_TYPE(call, bsrsm2_analysis)(call.handle(), kBlocksByRows, system.op, b.op, a.rows,
                                        b.most_at_once(a.rows), a.count, system.descr, a.values,
                                        a.offsets, a.indices, kBlockSide,
                                        system.analysis.of_backend, policy, buffer));
}

void solve_matrix_system(Call& call, System system, const void* alpha, const Sides& b, int policy,
                         void* buffer) {
  const Csr& a = system.a;
  if (b.are_none_for(a)) return;
  sort_rows(call, system);
  apply_operation(call, system);
  const int distance = b.op == operation::kPlain ? b.stride : 1;
  const int width = b.most_at_once(std::max(a.rows, distance));
  for (int64_t first = 0; first < b.count; first += width) {
    void* slice =
        static_cast<char*>(const_cast<void*>(b.values)) + first * distance * call.value_size();
    check(FOR_TYPE(call, bsrsm2_solve)(call.handle(), kBlocksByRows, system.op, b.op, a.rows,
                                       std::min<int>(b.count - first, width), a.count, alpha,
                                       system.descr, a.values, a.offsets, a.indices, kBlockSide,
                                       system.analysis.of_backend, slice, b.stride, slice, b.stride,
                                       policy, buffer));
  }
}

}  // namespace

Status backend::create_vector_solver(Info* info) {
  return create_analysis(native::CreateBsrsv2Info, info);
}

Status backend::destroy_vector_solver(Info info) {
  return destroy_analysis(native::DestroyBsrsv2Info, info);
}

Status backend::vector_solver_pivot(Handle handle, Info info, int* position) {
  return native::Xbsrsv2_zeroPivot(handle, analysis_in(info).of_backend, position);
}

IN_EACH_TYPE(backend::vector_solver_buffer,
             (Handle handle, int op, int m, int nnz, Descr descr, void* values, const int* offsets,
              const int* indices, Info info, int* bytes),
             required(bytes) = vector_buffer_bytes(call, {op, m, nnz, descr, values, offsets,
                                                          indices, info}))

IN_EACH_TYPE(upgrade::vector_solver_wide_buffer,
             (Handle handle, int op, int m, int nnz, Descr descr, void* values, const int* offsets,
              const int* indices, Info info, size_t* bytes),
             int narrow = 0;
             check(call.pick(hub::Scsrsv2_bufferSize, hub::Dcsrsv2_bufferSize,
                             hub::Ccsrsv2_bufferSize,
                             hub::Zcsrsv2_bufferSize)(handle, op, m, nnz, descr, values, offsets,
                                                      indices, info, &narrow));
             required(bytes) = narrow)

IN_EACH_TYPE(backend::analyse_for_vector,
             (Handle handle, int op, int m, int nnz, Descr descr, const void* values,
              const int* offsets, const int* indices, Info info, int policy, void* buffer),
             analyse_vector_system(call, {op, m, nnz, descr, values, offsets, indices, info},
                                   policy, buffer))

IN_EACH_TYPE(backend::solve_for_vector,
             (Handle handle, int op, int m, int nnz, const void* alpha, Descr descr,
              const void* values, const int* offsets, const int* indices, Info info, const void* f,
              void* x, int policy, void* buffer),
             solve_vector_system(call, {op, m, nnz, descr, values, offsets, indices, info}, alpha,
                                 f, x, policy, buffer))

Status backend::create_matrix_solver(Info* info) {
  return create_analysis(native::CreateBsrsm2Info, info);
}

Status backend::destroy_matrix_solver(Info info) {
  return destroy_analysis(native::DestroyBsrsm2Info, info);
}

Status backend::matrix_solver_pivot(Handle handle, Info info, int* position) {
  return native::Xbsrsm2_zeroPivot(handle, analysis_in(info).of_backend, position);
}

// The two algorithms differ only in speed.
IN_EACH_TYPE(backend::matrix_solver_buffer,
             (Handle handle, int /*algorithm*/, int op_a, int op_b, int m, int sides, int nnz,
              const void* /*alpha*/, Descr descr, const void* values, const int* offsets,
              const int* indices, const void* b, int ldb, Info info, int /*policy*/, size_t* bytes),
             required(bytes) = matrix_buffer_bytes(call,
                                                   {op_a, m, nnz, descr, values, offsets, indices,
                                                    info},
                                                   {op_b, sides, b, ldb}))

IN_EACH_TYPE(backend::analyse_for_matrix,
             (Handle handle, int /*algorithm*/, int op_a, int op_b, int m, int sides, int nnz,
              const void* /*alpha*/, Descr descr, const void* values, const int* offsets,
              const int* indices, const void* b, int ldb, Info info, int policy, void* buffer),
             analyse_matrix_system(call, {op_a, m, nnz, descr, values, offsets, indices, info},
                                   {op_b, sides, b, ldb}, policy, buffer))

IN_EACH_TYPE(backend::solve_for_matrix,
             (Handle handle, int /*algorithm*/, int op_a, int op_b, int m, int sides, int nnz,
              const void* alpha, Descr descr, const void* values, const int* offsets,
              const int* indices, void* b, int ldb, Info info, int policy, void* buffer),
             solve_matrix_system(call, {op_a, m, nnz, descr, values, offsets, indices, info}, alpha,
                                 {op_b, sides, b, ldb}, policy, buffer))

}  // namespace cudnn_shim::cusparse
