// The emulator's floating-point formats. A long double holds any of their values exactly.
#pragma once

#include "tests/lift/emulator/code.h"

namespace cudnn_shim::test::emulator {

using Real = long double;

Real real_of(Format format, Bits bits, bool flushes);
// By the statement's rounding, .ftz, .sat and .relu.
Bits bits_of(const Statement& statement, Format format, Real value);

// These take all of an instruction's operands but its result.
Bits float_arithmetic(const Statement& statement, const Bits* in);
Bits convert(const Statement& statement, const Bits* in);

}  // namespace cudnn_shim::test::emulator
