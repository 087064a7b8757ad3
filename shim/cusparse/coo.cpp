// The first cuSPARSE of CUDA 10.1 took a COO matrix's sizes as int. All later ones take int64_t,
// under the same file name.
#include <utility>

#include "shim/cusparse/call.h"

namespace cudnn_shim::cusparse {
namespace {

// As its file is numbered. It calls itself 10.2.
constexpr Version kFirstWithWideSizes{10, 1, 168};

}  // namespace

// The upper half of an int's register may hold anything.
Status upgrade::create_coo(Sparse* matrix, int64_t rows, int64_t columns, int64_t count,
                           void* row_indices, void* column_indices, void* values, int index_type,
                           int base, int value_type) {
  for (int64_t* size : {&rows, &columns, &count}) {
    if (std::in_range<int>(*size)) continue;
    if (session().displaced_version().value_or(kFirstWithWideSizes) < kFirstWithWideSizes) {
      *size = static_cast<int>(*size);
    } else {
      require(index_type != kIndex32);
    }
  }
  return native::CreateCoo(matrix, rows, columns, count, row_indices, column_indices, values,
                           index_type, base, value_type);
}

Status upgrade::read_coo(Sparse matrix, int64_t* rows, int64_t* columns, int64_t* count,
                         void** row_indices, void** column_indices, void** values, int* index_type,
                         int* base, int* value_type) {
  const std::optional<Version> release = session().displaced_version();
  if (!release)
    refuse(
        "tell whether cusparseCooGet is to write 32-bit or 64-bit sizes; put the folder of the "
        "program's own libcusparse.so.10 in LD_LIBRARY_PATH");
  if (*release >= kFirstWithWideSizes)
    return native::CooGet(matrix, rows, columns, count, row_indices, column_indices, values,
                          index_type, base, value_type);
  int64_t sizes[3] = {};
  check(native::CooGet(matrix, sizes, sizes + 1, sizes + 2, row_indices, column_indices, values,
                       index_type, base, value_type));
  const int64_t* size = sizes;
  for (int64_t* target : {rows, columns, count})
    required(reinterpret_cast<int*>(target)) = static_cast<int>(*size++);
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cusparse
