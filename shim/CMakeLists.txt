instrument_this_folder()
if(SANITIZER)
  # In this order each library keeps an operator new of its own, as it does in a release.
  set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a ${SANITIZER_RUNTIME}")
endif()

add_custom_target(shims)
set(SHIM_ROOT ${PROJECT_BINARY_DIR}/${SHIM_SUBDIR})

function(finish_shim target folder carries_core)
  target_link_options(${target} PRIVATE ${STATIC_RUNTIME}
    LINKER:-z,nodelete,-z,defs,-Bsymbolic,--gc-sections)
  if(carries_core)
    target_link_libraries(${target} PRIVATE own_core)
  else()
    target_link_libraries(${target} PRIVATE core_beside)
  endif()
  add_dependencies(shims ${target})
  install(TARGETS ${target} DESTINATION ${SHIM_SUBDIR}/${folder})
endfunction()

# One of our files that poses as no library. Its exports are in `script`. Further arguments are its
# sources.
function(add_own_library name script carries_core)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  add_library(${name} SHARED ${PROJECT_SOURCE_DIR}/shim/core/plain_marker.cpp ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--version-script=${script})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${script} LIBRARY_OUTPUT_DIRECTORY ${SHIM_ROOT})
  finish_shim(${name} "" ${carries_core})
endfunction()

# Such a file needs only the C library, once the optimizer has removed the standard library's
# checks. It is never instrumented.
function(add_small_library name script)
  add_library(${name} SHARED ${PROJECT_SOURCE_DIR}/shim/core/plain_marker.cpp ${ARGN})
  target_compile_options(${name} PRIVATE -O2 -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all -fuse-ld=bfd -nodefaultlibs
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${script}
    LINKER:-z,defs,-z,noseparate-code,-z,norelro,-Bsymbolic,--gc-sections,--as-needed)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} c)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SHIM_ROOT})
  add_dependencies(shims ${name})
  install(TARGETS ${name} DESTINATION ${SHIM_SUBDIR})
endfunction()

# Every shim of a library. Further arguments are its own sources, which make the target
# LIBRARY_code. That is compiled once, and a version script picks each file's exports from it.
# A folder may set OPTIMIZE_FOR to size.
set(OPTIMIZE_FOR speed)
function(add_shims library)
  add_library(${library}_code OBJECT ${ARGN} ${GENERATED}/${library}/exports.cpp)
  target_link_libraries(${library}_code PUBLIC gpu)
  set_source_files_properties(${GENERATED}/${library}/exports.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  cmake_language(CALL optimize_for_${OPTIMIZE_FOR} ${library}_code)
  foreach(generation ${${library}_SHIMS})
    add_library(${generation} OBJECT ${GENERATED}/${library}/${generation}.cpp)
    target_link_libraries(${generation} PRIVATE front)
    cmake_language(CALL optimize_for_${OPTIMIZE_FOR} ${generation})
    foreach(soname ${${generation}_SONAMES})
      # A shim that linked the parts, as the real file does, would not work when copied alone.
      add_posing_library(shim_${soname} ${soname} ${SHIM_ROOT}/${generation} cudnn_shim_marker
        ${${soname}_LINKED_FUNCTIONS})
      target_link_libraries(shim_${soname} PRIVATE ${generation} ${library}_code)
      finish_shim(shim_${soname} ${generation} ${${library}_WORKS_ALONE})
    endforeach()
  endforeach()
endfunction()

add_subdirectory(core)
add_subdirectory(gpu)
add_subdirectory(kernels)
add_subdirectory(driver)
add_subdirectory(guard)
add_subdirectory(mask)
add_subdirectory(jit)
add_subdirectory(magma)
add_subdirectory(nccl)
add_subdirectory(cupti)
foreach(library ${LIBRARIES})
  add_subdirectory(${library})
endforeach()
