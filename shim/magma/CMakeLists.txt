add_own_library(shim-magma ../guard/stand_in.map OFF batched_lu.cpp
  batches.cpp call.cpp exports.cpp factors.cpp outcome.cpp packed.cpp spectra.cpp)
target_link_libraries(shim-magma PRIVATE gpu)
optimize_for_size(shim-magma)
