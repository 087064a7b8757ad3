add_own_library(shim-magma ../inject/stand_in.map OFF ../inject/common.cpp batched_lu.cpp
  batches.cpp call.cpp exports.cpp factors.cpp outcome.cpp packed.cpp spectra.cpp)
optimize_for_size(shim-magma)
