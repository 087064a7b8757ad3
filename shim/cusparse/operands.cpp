#include "shim/cusparse/operands.h"

#include <utility>

namespace cudnn_shim::cusparse {

int base_of(Descr descr) {
  require(descr != nullptr);
  if (native::GetMatType(descr) != matrix_type::kGeneral)
    refuse("compute with a symmetric, Hermitian or triangular matrix; store it as a general one",
           Status::kMatrixTypeNotSupported);
  return native::GetMatIndexBase(descr);
}

void check_shape(const Csr& matrix) {
  require(matrix.rows >= 0 && matrix.columns >= 0 && matrix.count >= 0 &&
          (matrix.base == 0 || matrix.base == 1));
}

void check_shape(const DenseMatrix& matrix) {
  require(matrix.rows >= 0 && matrix.columns >= 0 &&
          matrix.stride >= (matrix.order == order::kByColumns ? matrix.rows : matrix.columns));
}

void check_operation(int op) {
  require(op >= operation::kPlain && op <= operation::kConjugateTranspose);
}

bool is_plainly_empty(const Csr& matrix) {
  return matrix.rows == 0 || matrix.columns == 0 ||
         (matrix.count == 0 && matrix.offsets == nullptr);
}

Csr recounted(const Call& call, Csr matrix) {
  if (is_plainly_empty(matrix)) {
    matrix.count = 0;
    return matrix;
  }
  const int first = call.read(matrix.offsets);
  const int last = call.read(matrix.offsets + matrix.rows);
  require(last >= first);
  if (first != matrix.base && last != first)
    refuse("compute with a matrix whose first offset is not its index base");
  matrix.count = last - first;
  return matrix;
}

Csr aligned(Call& call, Csr matrix) {
  matrix.values = Aligned(call, matrix.values, matrix.count).values();
  matrix.offsets = Aligned(call, matrix.offsets, matrix.rows + size_t{1}).indices();
  matrix.indices = Aligned(call, matrix.indices, matrix.count).indices();
  return matrix;
}

Csr with_base(Call& call, Csr matrix, int base) {
  const int shift = base - std::exchange(matrix.base, base);
  if (shift == 0 || matrix.count == 0) return matrix;
  const auto shifted = [&](const int* on_gpu, size_t count) {
    std::vector<int> indices = call.read(on_gpu, count);
    for (int& index : indices) index += shift;
    return call.upload(indices);
  };
  matrix.offsets = shifted(matrix.offsets, matrix.rows + size_t{1});
  matrix.indices = shifted(matrix.indices, matrix.count);
  return matrix;
}

Csr zero_matrix(Call& call, int rows, int columns) {
  int* offsets = call.new_indices(rows + size_t{1});
  call.fill(offsets, 1, 0);
  call.fill(offsets + 1, rows, 1);
  const void* zero = call.zeros(1);
  return {rows, columns, 1, zero, offsets, static_cast<const int*>(zero)};
}

Owned<Descr, native::DestroyMatDescr> describe_base(int base) {
  Descr made = nullptr;
  check(native::CreateMatDescr(&made));
  Owned<Descr, native::DestroyMatDescr> owned(made);
  check(native::SetMatIndexBase(made, base));
  return owned;
}

// cuSPARSE 11 has no descriptors for constant data.
Owned<Sparse, native::DestroySpMat> describe(const Call& call, const Csr& matrix) {
  Sparse made = nullptr;
  check(native::CreateCsr(&made, matrix.rows, matrix.columns, matrix.count,
                          const_cast<int*>(matrix.offsets), const_cast<int*>(matrix.indices),
                          const_cast<void*>(matrix.values), kIndex32, kIndex32, matrix.base,
                          call.type()));
  return Owned<Sparse, native::DestroySpMat>(made);
}

Owned<Dense, native::DestroyDnMat> describe(const Call& call, const DenseMatrix& matrix) {
  Dense made = nullptr;
  check(native::CreateDnMat(&made, matrix.rows, matrix.columns, matrix.stride,
                            const_cast<void*>(matrix.values), call.type(), matrix.order));
  return Owned<Dense, native::DestroyDnMat>(made);
}

Owned<Vector, native::DestroyDnVec> describe_vector(const Call& call, int size,
                                                    const void* values) {
  Vector made = nullptr;
  check(native::CreateDnVec(&made, size, const_cast<void*>(values), call.type()));
  return Owned<Vector, native::DestroyDnVec>(made);
}

int count_of(Sparse matrix) {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t count = 0;
  check(native::SpMatGetSize(matrix, &rows, &columns, &count));
  require(std::in_range<int>(count), Fault::kOutOfMemory);
  return static_cast<int>(count);
}

}  // namespace cudnn_shim::cusparse
