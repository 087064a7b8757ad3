// Runs nvdisasm, NVIDIA's decoder of machine code.
#pragma once

#include "capability/lifting/sources.h"
#include "lift/listing.h"

namespace cudnn_shim {

struct Decoder {
  Path program;
  std::string resident{};  // the name of one that runs already, and is tried first
};

// Gives the listing its text. A decoder that fails, crashes or hangs is a lift::Refusal.
void decode(const Decoder& decoder, lift::Listing& listing);

}  // namespace cudnn_shim
