# Shared libraries that carry cuDNN's file names and symbol versions: the shims, and the tests' fakes.

set(CUDNN_GENERATIONS 2 3 4 5 6 7 8 9)
set(CUDNN_PARTS_8 ops_infer ops_train cnn_infer cnn_train adv_infer adv_train)
set(CUDNN_PARTS_9 graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)

# Adds a target with no sources yet and sets `library` to its name. An empty part means the main
# library. Further arguments are extra symbols to export.
function(add_cudnn_library kind generation part folder)
  set(target ${kind}${generation}${part})
  set(version ${generation})
  if(generation EQUAL 2)
    set(version 6.5)
  elseif(generation EQUAL 3)
    set(version 7.0)
  endif()
  set(name cudnn)
  if(part)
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
