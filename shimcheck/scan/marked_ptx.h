// What becomes of PTX that is marked for another GPU.
#pragma once

#include "code/ptx/marks.h"
#include "shimcheck/scan/binary.h"

namespace cudnn_shim::shimcheck {

bool is_retargeted_by_jit(const Module& module, Version capability);

// Of all such modules. Those that cannot be read count as one special kernel.
ptx::KernelCount count_retargeted_kernels(const Binary& binary, Version capability);

}  // namespace cudnn_shim::shimcheck
