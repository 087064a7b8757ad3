add_own_library(preload-jit jit.map OFF calls.cpp deferred_module.cpp gpu.cpp held_module.cpp
  hooks.cpp placeholders.cpp ../core/process/rebinding.cpp ../nvrtc/lowering.cpp
  ../nvrtc/scheduling.cpp)
target_link_libraries(preload-jit PRIVATE definitions interposer start_hook ptx_cutter
  Threads::Threads)
