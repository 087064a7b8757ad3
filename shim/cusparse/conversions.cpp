// Between CSR, CSC and dense matrices.
#include "shim/cusparse/conversions.h"

#include <algorithm>

#include "shim/cusparse/dense_products.h"

namespace cudnn_shim::cusparse {
namespace {

void transpose(Call& call, Csr a, int what, void* values, int* offsets, int* indices) {
  check_shape(a);
  require(what == action::kSymbolic || what == action::kNumeric);
  if (a.rows == 0 || a.columns == 0 || a.count == 0) {
    if (offsets != nullptr) call.fill(offsets, a.columns + size_t{1}, a.base);
    return;
  }
  // cuSPARSE 11 wants values even if it is not to touch them.
  if (what == action::kSymbolic) a.values = values = call.new_values(a.count);
  a = aligned(call, a);
  const Aligned results[] = {{call, values, static_cast<size_t>(a.count)},
                             {call, offsets, a.columns + size_t{1}},
                             {call, indices, static_cast<size_t>(a.count)}};
  const auto step = [&](auto function, auto last) {
    check(function(call.handle(), a.rows, a.columns, a.count, a.values, a.offsets, a.indices,
                   results[0].values(), results[1].indices(), results[2].indices(), call.type(),
                   what, a.base, transposition_algorithm::kFirst, last));
  };
  size_t bytes = 0;
  step(native::Csr2cscEx2_bufferSize, &bytes);
  step(native::Csr2cscEx2, call.scratch(bytes));
  for (const Aligned& result : results) result.write_back();
}

// The first gives all that the second promised.
int surviving(int algorithm) {
  return algorithm == transposition_algorithm::kSecond ? transposition_algorithm::kFirst
                                                       : algorithm;
}

void expand(Call& call, Descr descr, const void* values, const int* offsets, const int* indices,
            const DenseMatrix& result) {
  const int base = base_of(descr);
  check_shape(result);
  if (result.rows == 0 || result.columns == 0) return;
  require(offsets != nullptr);
  const Csr a = recounted(call, {result.rows, result.columns, 0, values, offsets, indices, base});
  const auto sparse = describe(call, a.count != 0 ? a : zero_matrix(call, a.rows, a.columns));
  const auto dense = describe(call, result);
  size_t bytes = 0;
  check(native::SparseToDense_bufferSize(call.handle(), sparse.get(), dense.get(),
                                         kDefaultAlgorithm, &bytes));
  check(native::SparseToDense(call.handle(), sparse.get(), dense.get(), kDefaultAlgorithm,
                              call.scratch(bytes)));
}

// The transpose in CSR, in scratch memory. The backend leaves each row's entries in any order, and
// transposing sorts them. It also counts them again, so the program's counts are not needed.
Csr compressed_columns(Call& call, Descr descr, const DenseMatrix& a) {
  Csr result{a.columns, a.rows, 0, nullptr, nullptr, nullptr, base_of(descr)};
  check_shape(a);
  if (a.rows == 0 || a.columns == 0) return result;
  int* offsets = call.new_indices(a.columns + size_t{1});
  result.offsets = offsets;
  const auto dense = describe(call, a.transposed());
  const auto sparse = describe(call, result);
  const auto step = [&](auto function, auto last) {
    check(function(call.handle(), dense.get(), sparse.get(), kDefaultAlgorithm, last));
  };
  size_t bytes = 0;
  step(native::DenseToSparse_bufferSize, &bytes);
  void* buffer = call.scratch(bytes);
  step(native::DenseToSparse_analysis, buffer);
  const int count = count_of(sparse.get());
  if (count == 0) return result;
  void* values = call.new_values(count);
  int* indices = call.new_indices(count);
  check(native::CsrSetPointers(sparse.get(), offsets, indices, values));
  step(native::DenseToSparse_convert, buffer);
  return {a.columns, a.rows, count, values, offsets, indices, result.base};
}

}  // namespace

Csr transposed(Call& call, const Csr& a) {
  void* values = call.new_values(a.count);
  int* offsets = call.new_indices(a.columns + size_t{1});
  int* indices = call.new_indices(a.count);
  transpose(call, a, action::kNumeric, values, offsets, indices);
  return {a.columns, a.rows, a.count, values, offsets, indices, a.base};
}

// No function only conjugates. The values are taken as one row, whose adjoint multiplies a one.
Csr conjugated(Call& call, Csr a) {
  if (!call.is_complex() || a.count == 0) return a;
  int* offsets = call.new_indices(2);
  call.fill(offsets, 1, 0);
  call.fill(offsets + 1, 1, a.count);
  void* values = call.zeros(a.count);
  run_spmv(call, operation::kConjugateTranspose, call.one(),
           {1, a.count, a.count, a.values, offsets, call.identity(a.count)}, call.one_on_gpu(),
           call.zero(), values);
  a.values = values;
  return a;
}

IN_EACH_TYPE(upgrade::csr_to_csc,
             (Handle handle, int m, int n, int nnz, const void* values, const int* offsets,
              const int* indices, void* csc_values, int* csc_indices, int* csc_offsets, int what,
              int base),
             transpose(call, {m, n, nnz, values, offsets, indices, base}, what, csc_values,
                       csc_offsets, csc_indices))

Status upgrade::csr_to_csc_by_type(Handle handle, int m, int n, int nnz, const void* values,
                                   int value_type, const int* offsets, const int* indices,
                                   void* csc_values, int csc_type, int* csc_indices,
                                   int* csc_offsets, int what, int base, int execution_type) {
  Call call(handle, common_type({value_type, csc_type, execution_type}));
  transpose(call, {m, n, nnz, values, offsets, indices, base}, what, csc_values, csc_offsets,
            csc_indices);
  return Status::kSuccess;
}

Status upgrade::csr_to_csc_buffer(Handle handle, int m, int n, int nnz, const void* values,
                                  const int* offsets, const int* indices, void* csc_values,
                                  int* csc_offsets, int* csc_indices, int type, int what, int base,
                                  int algorithm, size_t* bytes) {
  return native::Csr2cscEx2_bufferSize(handle, m, n, nnz, values, offsets, indices, csc_values,
                                       csc_offsets, csc_indices, type, what, base,
                                       surviving(algorithm), bytes);
}

Status upgrade::csr_to_csc_by_algorithm(Handle handle, int m, int n, int nnz, const void* values,
                                        const int* offsets, const int* indices, void* csc_values,
                                        int* csc_offsets, int* csc_indices, int type, int what,
                                        int base, int algorithm, void* buffer) {
  const void* const arrays[] = {values, offsets, indices, csc_values, csc_offsets, csc_indices};
  if (has_letter(type) && !std::all_of(std::begin(arrays), std::end(arrays), is_aligned)) {
    Call call(handle, type);
    transpose(call, {m, n, nnz, values, offsets, indices, base}, what, csc_values, csc_offsets,
              csc_indices);
    return Status::kSuccess;
  }
  return native::Csr2cscEx2(handle, m, n, nnz, values, offsets, indices, csc_values, csc_offsets,
                            csc_indices, type, what, base, surviving(algorithm), buffer);
}

IN_EACH_TYPE(backend::csr_to_dense,
             (Handle handle, int m, int n, Descr descr, const void* values, const int* offsets,
              const int* indices, void* a, int lda),
             expand(call, descr, values, offsets, indices, {m, n, a, lda}))

IN_EACH_TYPE(backend::csc_to_dense,
             (Handle handle, int m, int n, Descr descr, const void* values, const int* indices,
              const int* offsets, void* a, int lda),
             expand(call, descr, values, offsets, indices, DenseMatrix{m, n, a, lda}.transposed()))

IN_EACH_TYPE(upgrade::dense_to_csr,
             (Handle handle, int m, int n, Descr descr, const void* a, int lda,
              const int* /*counts*/, void* values, int* offsets, int* indices),
             transpose(call, compressed_columns(call, descr, {m, n, a, lda}), action::kNumeric,
                       values, offsets, indices))

IN_EACH_TYPE(upgrade::dense_to_csc,
             (Handle handle, int m, int n, Descr descr, const void* a, int lda,
              const int* /*counts*/, void* values, int* indices, int* offsets),
             transpose(call, transposed(call, compressed_columns(call, descr, {m, n, a, lda})),
                       action::kNumeric, values, offsets, indices))

}  // namespace cudnn_shim::cusparse
