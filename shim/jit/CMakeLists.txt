add_own_library(preload-jit jit.map OFF calls.cpp deferred_module.cpp gpu.cpp graphs.cpp
  held_module.cpp hooks.cpp libraries.cpp lifted_mask.cpp lifted_module.cpp lifter.cpp loaders.cpp
  placeholder_code.cpp placeholders.cpp resident_decoder.cpp retargeting.cpp roaming_module.cpp
  ../core/process/rebinding.cpp ../mask/queries.cpp ../nvrtc/lowering.cpp ../nvrtc/options.cpp)
target_link_libraries(preload-jit PRIVATE definitions interposer start_hook lifted_code
  unseen_child Threads::Threads)

add_small_library(preload-decoder decoder.map inside_decoder.cpp)
