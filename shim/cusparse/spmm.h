#pragma once

#include "shim/cusparse/call.h"

namespace cudnn_shim::cusparse {

// The arguments of cusparseSpMM.
struct DenseProduct {
  int op_a;
  int op_b;
  const void* alpha;
  Sparse a;
  Dense b;
  const void* beta;
  Dense c;
  int compute_type;
  int algorithm = kDefaultAlgorithm;
};

// For any number of columns. It borrows its own buffer.
void run_in_slices(const Call& call, const DenseProduct& product);

}  // namespace cudnn_shim::cusparse
