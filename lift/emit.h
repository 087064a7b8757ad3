// Writes a program as PTX.
#pragma once

#include "lift/ir.h"
#include "lift/source_kernel.h"

namespace cudnn_shim::lift {

std::string head_of_module(int architecture);

// Before the last pass, the text also holds operations that PTX lacks, and is only for reading.
std::string emit(const Program& program, const SourceKernel& kernel);

}  // namespace cudnn_shim::lift
