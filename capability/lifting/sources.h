// Which machine code is lifted, and what it is lifted with.
#pragma once

#include <optional>

#include "capability/elf/binary_file.h"
#include "code/module.h"
#include "support/environment.h"

namespace cudnn_shim {

inline constexpr const char* kDecoder = "nvdisasm";

// One that was fetched, or else one on the PATH or in a toolkit. Empty if there is none.
Path find_decoder(const Environment& environment);

// The machine code to lift for that GPU; null if there is none, or PTX can be retargeted instead.
const DeviceImage* source_to_lift(const std::vector<DeviceImage>& images, Version capability);

// An image is a cubin, or a fat binary's header with what follows it. Throws BadFile.
std::string cubin_of_image(std::string image);

// `shimcheck` with this word, the decoder, the cache's folder, a key's group and name, a file and
// the name of a resident decoder gives that key's text. Its standard input holds the image, unless
// it is asked for the file's own modules. It writes its answer over that: one of these marks, and
// the text or the reason.
inline constexpr const char* kLiftForHostCommand = "--lift-for-host";
inline constexpr char kLiftedMark = '+';
inline constexpr char kRefusedMark = '-';

}  // namespace cudnn_shim
