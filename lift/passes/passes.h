// The passes over a translated program, in their order.
#pragma once

#include "lift/ir.h"

namespace cudnn_shim::lift {

// Gives each collective the lanes that take part in it.
void establish_convergence(Program& program);
// Replaces the machine's registers by the values that they hold.
void recover_values(Program& program);
// Older compilers make a subroutine of each collective, which ptxas would go on calling.
void inline_short_routines(Program& program);
// Folds across blocks, and drops the paths that are never taken.
void simplify(Program& program);
// Drops what has no effect, also among the arguments and results of subroutines.
void prune(Program& program);
// Spells out in PTX what PTX lacks. Throws Refusal for what cannot be.
void expand(Program& program);

}  // namespace cudnn_shim::lift
