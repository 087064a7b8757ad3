// What a variable's declaration says of its memory.
#pragma once

#include "code/ptx/statements.h"

namespace cudnn_shim::ptx {

struct Contents {
  std::size_t size = 0;
  std::string first_bytes;  // zeros follow
  // Its initial value names something, so only the driver can work it out.
  bool holds_addresses = false;
};

// Nothing unless ordinary device memory could take its place: not for a texture or a managed
// variable, and not for the forms that compilers do not write.
std::optional<Contents> contents_of(const Statement& variable);

}  // namespace cudnn_shim::ptx
