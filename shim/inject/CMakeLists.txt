add_own_library(preload-open open.map ON common.cpp jumps.cpp open.cpp redirection.cpp
  start_hook.cpp)
target_link_libraries(preload-open PRIVATE startup)
set_source_files_properties(start_hook.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-sanitize=all)

add_own_library(preload-mask mask.map ON common.cpp definitions.cpp mask.cpp mask_hooks.cpp
  start_hook.cpp)
optimize_for_speed(preload-open preload-mask)

# These need only the C library, once the optimizer has removed the standard library's checks.
# They are never instrumented.
function(add_small_library name)
  add_library(${name} SHARED ../core/plain_marker.cpp ${ARGN})
  target_compile_options(${name} PRIVATE -O2 -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all -fuse-ld=bfd -nodefaultlibs
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/small.map
    LINKER:-z,defs,-z,noseparate-code,-z,norelro,-Bsymbolic,--gc-sections,--as-needed)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} c)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SHIM_ROOT})
  add_dependencies(shims ${name})
  install(TARGETS ${name} DESTINATION ${SHIM_SUBDIR})
endfunction()
add_small_library(preload-exec exec/hooks.cpp exec/plain.cpp exec/variables.cpp)
add_small_library(preload-variables bundled_variables.cpp)
