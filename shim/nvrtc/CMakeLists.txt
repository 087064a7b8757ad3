# lowering.cpp is a part of the JIT, since it also serves a program's own NVRTC.
set(OPTIMIZE_FOR size)
add_shims(nvrtc compiling.cpp options.cpp)
