// The CUDA source of the gate's kernels.
#pragma once

#include <cstdint>
#include <string>

namespace cudnn_shim::test {

// KERNEL(name, body) gives each thread the inputs A, B and C, their lower words a, b and c, the
// same as floats x, y and z and as doubles X, Y and Z, and the results r and s. `bits` makes all
// NaNs one.
extern const std::string kPrelude;
inline constexpr std::size_t kTableBytes = 96;

// Each instruction of PTX with each of its modifiers, as far as that architecture has them.
std::string instruction_kernels(int architecture);
// What takes more than an instruction: control flow, warps, memory, calls.
std::string feature_kernels();
// The emulator has only a model of these, and the compiler's own for a GPU differs.
std::string modelled_kernels();
// A kernel named random<seed>, whose results do not depend on how its threads are scheduled.
std::string random_kernel(std::uint64_t seed);

}  // namespace cudnn_shim::test
