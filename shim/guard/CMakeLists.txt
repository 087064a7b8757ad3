add_library(start_hook OBJECT start_hook.cpp)
target_compile_options(start_hook PRIVATE -O2 -fno-exceptions -fno-sanitize=all)

add_own_library(preload-open open.map ON judging.cpp jumps.cpp open.cpp)
target_link_libraries(preload-open PRIVATE definitions start_hook startup)
optimize_for_speed(preload-open)

add_small_library(preload-exec small.map exec/compilers.cpp exec/hooks.cpp exec/plain.cpp
  exec/variables.cpp exec/wake.cpp)
target_link_libraries(preload-exec PRIVATE start_hook unseen_child c)
add_small_library(preload-variables small.map bundled_variables.cpp)

add_executable(enter enter.cpp)
target_compile_options(enter PRIVATE -O2 -fno-exceptions -fno-stack-protector -fno-sanitize=all)
target_link_options(enter PRIVATE -fno-sanitize=all -fuse-ld=bfd -nostdlib -static)
set_target_properties(enter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SHIM_ROOT})
add_dependencies(shims enter)
install(TARGETS enter DESTINATION ${SHIM_SUBDIR})
