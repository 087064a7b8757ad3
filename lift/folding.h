// The rules that recover what the source computed: constants, and 64-bit operations from halves.
// None is needed for the meaning.
#pragma once

#include "lift/builder.h"

namespace cudnn_shim::lift {

// A simpler value that equals this one, made through the builder. kNoValue if none is known.
Value fold(Builder& builder, Value value);

}  // namespace cudnn_shim::lift
