# It works in child processes, never in threads.
if(NOT CUDNN_SHIM_SANITIZE STREQUAL thread)
  instrument_this_folder()
endif()

add_library(lifter STATIC
  banks.cpp builder.cpp emit.cpp folding.cpp instruction.cpp ir.cpp joining.cpp lift.cpp
  listing.cpp operands.cpp source_code.cpp source_kernel.cpp source_module.cpp translation.cpp
  instructions/control.cpp instructions/conversions.cpp instructions/floats.cpp
  instructions/halves.cpp instructions/integers.cpp instructions/matrices.cpp
  instructions/memory.cpp instructions/moves.cpp instructions/rows.cpp instructions/textures.cpp
  instructions/warps.cpp
  passes/convergence.cpp passes/expand.cpp passes/inline.cpp passes/liveness.cpp passes/prune.cpp
  passes/regions.cpp passes/simplify.cpp passes/values.cpp)
target_link_libraries(lifter PUBLIC gpu_code)
# Decoding and compiling a kernel take far longer than lifting it.
if(NOT CUDNN_SHIM_SANITIZE STREQUAL address)
  target_compile_options(lifter PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
