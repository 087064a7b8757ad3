// A sparse matrix times a dense vector or matrix: csrmv, csrmm and gemmi, by SpMV and SpMM.
#include "shim/cusparse/dense_products.h"

#include "shim/cusparse/count_guard.h"
#include "shim/cusparse/spmm.h"

namespace cudnn_shim::cusparse {
namespace {

// The generic API refuses to conjugate real numbers.
int in_type(const Call& call, int op) {
  return op == operation::kConjugateTranspose && !call.is_complex() ? operation::kTranspose : op;
}

Csr with_true_count(const Call& call, const Csr& a) {
  if (!call.is_captured() || is_plainly_empty(a)) return recounted(call, a);
  guard_count(call, a);
  return a;
}

void multiply_vector(Call& call, int op, const void* alpha, Csr a, const void* x, const void* beta,
                     void* y) {
  check_operation(op);
  check_shape(a);
  if (a.rows == 0 || a.columns == 0) return;
  a = with_true_count(call, a);
  if (a.count != 0) return run_spmv(call, op, alpha, a, x, beta, y);
  const Csr zero = zero_matrix(call, op == operation::kPlain ? a.rows : a.columns, 1);
  run_spmv(call, operation::kPlain, call.zero(), zero, zero.values, beta, y);
}

void run_spmm(Call& call, int op_a, int op_b, const void* alpha, const Csr& a, const DenseMatrix& b,
              const void* beta, const DenseMatrix& c) {
  run_in_slices(call, {in_type(call, op_a), op_b, alpha, describe(call, a).get(),
                       describe(call, b).get(), beta, describe(call, c).get(), call.type()});
}

void multiply_matrix(Call& call, int op_a, int op_b, const void* alpha, Csr a, const DenseMatrix& b,
                     const void* beta, const DenseMatrix& c) {
  check_shape(a);
  check_shape(b);
  check_shape(c);
  if (c.rows == 0 || c.columns == 0) return;
  a = with_true_count(call, a);
  if (a.count != 0) return run_spmm(call, op_a, op_b, alpha, a, b, beta, c);
  const DenseMatrix zeros{1, c.columns, call.zeros(c.columns),
                          c.order == order::kByColumns ? 1 : c.columns, c.order};
  run_spmm(call, operation::kPlain, operation::kPlain, call.zero(), zero_matrix(call, c.rows, 1),
           zeros, beta, c);
}

// b could be transposed only where a was not, and never conjugated.
void multiply_columns(Call& call, int op_a, int op_b, const void* alpha, const Csr& a, int columns,
                      const void* b, int ldb, const void* beta, void* c, int ldc) {
  check_operation(op_a);
  const bool is_plain = op_a == operation::kPlain;
  require(op_b == operation::kPlain || (op_b == operation::kTranspose && is_plain));
  const int inner = is_plain ? a.columns : a.rows;
  multiply_matrix(call, op_a, op_b, alpha, a,
                  op_b == operation::kPlain ? DenseMatrix{inner, columns, b, ldb}
                                            : DenseMatrix{columns, inner, b, ldb},
                  beta, {is_plain ? a.rows : a.columns, columns, c, ldc});
}

}  // namespace

void run_spmv(Call& call, int op, const void* alpha, const Csr& a, const void* x, const void* beta,
              void* y) {
  const bool is_plain = op == operation::kPlain;
  const int inputs = is_plain ? a.columns : a.rows;
  const int outputs = is_plain ? a.rows : a.columns;
  const Aligned result(call, y, outputs);
  const auto sparse = describe(call, aligned(call, a));
  const auto input = describe_vector(call, inputs, Aligned(call, x, inputs).values());
  const auto output = describe_vector(call, outputs, result.values());
  const auto step = [&](auto function, auto last) {
    check(function(call.handle(), in_type(call, op), alpha, sparse.get(), input.get(), beta,
                   output.get(), call.type(), kDefaultAlgorithm, last));
  };
  size_t bytes = 0;
  step(native::SpMV_bufferSize, &bytes);
  step(native::SpMV, call.scratch(bytes));
  result.write_back();
}

IN_EACH_TYPE(upgrade::times_vector,
             (Handle handle, int op, int m, int n, int nnz, const void* alpha, Descr descr,
              const void* values, const int* offsets, const int* indices, const void* x,
              const void* beta, void* y),
             multiply_vector(call, op, alpha, {m, n, nnz, values, offsets, indices, base_of(descr)},
                             x, beta, y))

// The algorithms were renumbered in 11, and differ only in speed.
Status upgrade::times_vector_by_type(Handle handle, int /*algorithm*/, int op, int m, int n,
                                     int nnz, const void* alpha, int alpha_type, Descr descr,
                                     const void* values, int value_type, const int* offsets,
                                     const int* indices, const void* x, int x_type,
                                     const void* beta, int beta_type, void* y, int y_type,
                                     int execution_type, void* /*buffer*/) {
  Call call(handle,
            common_type({alpha_type, value_type, x_type, beta_type, y_type, execution_type}));
  multiply_vector(call, op, alpha, {m, n, nnz, values, offsets, indices, base_of(descr)}, x, beta,
                  y);
  return Status::kSuccess;
}

Status upgrade::times_vector_buffer(Handle handle, int /*algorithm*/, int /*op*/, int /*m*/,
                                    int /*n*/, int /*nnz*/, const void* /*alpha*/, int alpha_type,
                                    Descr /*descr*/, const void* /*values*/, int value_type,
                                    const int* /*offsets*/, const int* /*indices*/,
                                    const void* /*x*/, int x_type, const void* /*beta*/,
                                    int beta_type, void* /*y*/, int y_type, int execution_type,
                                    size_t* bytes) {
  require(handle != nullptr, Fault::kNotInitialized);
  common_type({alpha_type, value_type, x_type, beta_type, y_type, execution_type});
  required(bytes) = kUnusedBufferBytes;
  return Status::kSuccess;
}

IN_EACH_TYPE(upgrade::times_matrix,
             (Handle handle, int op, int m, int n, int k, int nnz, const void* alpha, Descr descr,
              const void* values, const int* offsets, const int* indices, const void* b, int ldb,
              const void* beta, void* c, int ldc),
             multiply_columns(call, op, operation::kPlain, alpha,
                              {m, k, nnz, values, offsets, indices, base_of(descr)}, n, b, ldb,
                              beta, c, ldc))

IN_EACH_TYPE(upgrade::times_either_matrix,
             (Handle handle, int op_a, int op_b, int m, int n, int k, int nnz, const void* alpha,
              Descr descr, const void* values, const int* offsets, const int* indices,
              const void* b, int ldb, const void* beta, void* c, int ldc),
             multiply_columns(call, op_a, op_b, alpha,
                              {m, k, nnz, values, offsets, indices, base_of(descr)}, n, b, ldb,
                              beta, c, ldc))

// The transpose of the result is a sparse matrix times a dense one.
IN_EACH_TYPE(upgrade::dense_times_csc,
             (Handle handle, int m, int n, int k, int nnz, const void* alpha, const void* a,
              int lda, const void* values, const int* offsets, const int* indices, const void* beta,
              void* c, int ldc),
             multiply_matrix(call, operation::kPlain, operation::kPlain, alpha,
                             {n, k, nnz, values, offsets, indices},
                             DenseMatrix{m, k, a, lda}.transposed(), beta,
                             DenseMatrix{m, n, c, ldc}.transposed()))

}  // namespace cudnn_shim::cusparse
