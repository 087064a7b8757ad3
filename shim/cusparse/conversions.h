#pragma once

#include "shim/cusparse/operands.h"

namespace cudnn_shim::cusparse {

// In the call's scratch memory, with the same base.
Csr transposed(Call& call, const Csr& a);
Csr conjugated(Call& call, Csr a);

}  // namespace cudnn_shim::cusparse
