#pragma once

#include "shim/cusparse/operands.h"

namespace cudnn_shim::cusparse {

// For a stream that is being captured, where a matrix's offsets cannot be read. Each run of the
// graph then compares them with the count, and fails with a message if they disagree.
void guard_count(const Call& call, const Csr& matrix);

}  // namespace cudnn_shim::cusparse
