// Keeps a decoder in a hidden child for as long as kernels are being lifted.
#pragma once

#include <string>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::jit {

// Starts one for that architecture unless it runs. Returns its name, which is empty if there can be
// none. `hook` is libpreload-decoder.so.
std::string resident_decoder_for(int architecture, const Path& decoder, const Path& hook);

}  // namespace cudnn_shim::jit
