# Shared libraries that carry NVIDIA's file names and symbol versions: the shims, and the tests'
# fakes. symbols/libraries.h explains the generations' numbers.

set(CUDNN_GENERATIONS 2 3 4 5 6 7 8 9)
set(CUBLAS_GENERATIONS 65 70 75 80 90 91 92 100 101 110 120)
set(PARTS_8 ops_infer ops_train cnn_infer cnn_train adv_infer adv_train)
set(PARTS_9 graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)
foreach(generation 101 110 120 130)
  set(PARTS_${generation} Lt)
endforeach()

# Sets `version` to what follows ".so." in the generation's sonames.
function(soname_version generation)
  if(generation EQUAL 2)
    set(generation 65)
  elseif(generation EQUAL 3)
    set(generation 70)
  endif()
  if(generation GREATER 100)
    string(REGEX REPLACE ".$" "" generation ${generation})
  elseif(generation GREATER 60)
    string(REGEX REPLACE "(.)$" ".\\1" generation ${generation})
  endif()
  set(version ${generation} PARENT_SCOPE)
endfunction()

# Adds a target with no sources yet and sets `library` to its name. An empty part means the main
# library. Further arguments are extra symbols to export.
function(add_cudnn_library kind generation part folder)
  set(target ${kind}${generation}${part})
  soname_version(${generation})
  set(name cudnn)
  if(generation GREATER 60)
    set(name cublas${part})
  elseif(part)
    set(name cudnn_${part})
  endif()

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  add_custom_command(OUTPUT ${script}
    COMMAND write_version_script ${script} ${generation} "part=${part}" ${ARGN}
    DEPENDS write_version_script VERBATIM)
  add_library(${target} SHARED ${script})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
    LIBRARY_OUTPUT_DIRECTORY ${folder} LINKER_LANGUAGE CXX LINK_DEPENDS ${script})
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set(library ${target} PARENT_SCOPE)
endfunction()
