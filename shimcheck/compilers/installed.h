// The compilers that a program starts by itself, as far as their files tell.
#pragma once

#include <optional>

#include "capability/search/process.h"
#include "symbols/version.h"

namespace cudnn_shim::shimcheck {

inline constexpr const char* kAssembler = "bin/ptxas";

// Of nvcc or ptxas. Nothing for any other file, such as a wrapper.
std::optional<Version> toolkit_of_compiler(const Path& file);

// Whether that release makes machine code for the GPU, of a kind that the driver loads.
bool can_assemble_for(Version toolkit, Version capability, std::optional<Version> driver);

// The first such ptxas that is installed; empty if there is none.
Path assembler_for(Version capability, std::optional<Version> driver,
                   const Environment& environment, const std::vector<Path>& first = {});

}  // namespace cudnn_shim::shimcheck
