// Finds and runs nvdisasm, NVIDIA's decoder of machine code.
#pragma once

#include "capability/elf/binary_file.h"
#include "lift/listing.h"
#include "support/environment.h"

namespace cudnn_shim {

inline constexpr const char* kDecoder = "nvdisasm";

// Below a folder that pip or conda has installed it into, or a toolkit's. Empty if it is not there.
Path decoder_below(const Path& folder);

// One that was fetched, or else one on the PATH or in a toolkit. Empty if there is none.
Path find_decoder(const Environment& environment);

// Gives the listing its text. A decoder that fails, crashes or hangs is a lift::Refusal.
void decode(const Path& decoder, lift::Listing& listing);

}  // namespace cudnn_shim
