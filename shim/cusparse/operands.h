// The old functions' loose arguments as matrices, and those as the generic API's objects.
// Everything here throws Failure.
#pragma once

#include <memory>

#include "shim/cusparse/call.h"

namespace cudnn_shim::cusparse {

// Compressed rows. A matrix in CSC is its transpose in CSR.
struct Csr {
  int rows;
  int columns;
  int count;
  const void* values;
  const int* offsets;
  const int* indices;
  int base = 0;
};

struct DenseMatrix {
  int rows;
  int columns;
  const void* values;
  int stride;
  int order = order::kByColumns;

  DenseMatrix transposed() const {
    return {columns, rows, values, stride,
            order == order::kByColumns ? order::kByRows : order::kByColumns};
  }
};

// The index base. Refuses a matrix that is not general.
int base_of(Descr descr);
void check_shape(const Csr& matrix);
void check_shape(const DenseMatrix& matrix);
void check_operation(int op);

// Whether it has no entries, whatever its offsets say.
bool is_plainly_empty(const Csr& matrix);
// The old kernels followed the offsets, whatever count they were told. The new ones trust the
// count, and take the first offset to be the base. This waits for the stream.
Csr recounted(const Call& call, Csr matrix);

Csr aligned(Call& call, Csr matrix);
// Where the base changes, the indices go by way of the host. The backend's functions take a base
// for each matrix, but give wrong results if they differ.
Csr with_base(Call& call, Csr matrix, int base);

// The generic API may leave its output untouched for a matrix without entries. This one stores a
// single zero.
Csr zero_matrix(Call& call, int rows, int columns);

template <auto Destroy>
struct Destroyer {
  template <class Object>
  void operator()(Object* object) const {
    Destroy(object);
  }
};
template <class Pointer, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, Destroyer<Destroy>>;

Owned<Descr, native::DestroyMatDescr> describe_base(int base);
Owned<Sparse, native::DestroySpMat> describe(const Call& call, const Csr& matrix);
Owned<Dense, native::DestroyDnMat> describe(const Call& call, const DenseMatrix& matrix);
Owned<Vector, native::DestroyDnVec> describe_vector(const Call& call, int size, const void* values);

// The entries that the backend has found a result to have.
int count_of(Sparse matrix);

}  // namespace cudnn_shim::cusparse
