# Reads symbols/catalogue.txt, and runs the generator over the libraries' descriptors and tables.
# That happens while configuring, since the targets come from it. It sets:
#
#   LIBRARIES            cudnn;cublas;...
#   cudnn_SHIMS          cudnn2;cudnn3;...   the generations that have a shim, by folder name
#   cudnn_WORKS_ALONE    whether those carry the core
#   cudnn8_SONAMES       each file of a generation, with or without a shim
#   libcublas.so.11_LINKED_FUNCTIONS   those of the parts that the real file links

set(GENERATED ${PROJECT_BINARY_DIR}/generated)
set(symbols ${PROJECT_SOURCE_DIR}/symbols)
file(STRINGS ${symbols}/catalogue.txt LIBRARIES REGEX "^[a-z]")

# Sets `result` to the text once for each library, with its name in place of each star.
function(for_each_library result text)
  set(all "")
  foreach(library ${LIBRARIES})
    string(REPLACE "*" ${library} one "${text}")
    string(APPEND all "${one}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

for_each_library(DECLARATIONS "namespace * {\nextern const Library kLibrary;\n}\n")
for_each_library(ENTRIES "&*::kLibrary, ")
configure_file(${symbols}/libraries.cpp.in ${GENERATED}/libraries.cpp @ONLY)

set(DESCRIPTOR_SOURCES ${symbols}/catalogue.cpp ${symbols}/library_file.cpp ${symbols}/version.cpp
  ${GENERATED}/libraries.cpp)
foreach(library ${LIBRARIES})
  list(APPEND DESCRIPTOR_SOURCES ${symbols}/${library}/library.cpp)
endforeach()

file(GLOB generator_sources CONFIGURE_DEPENDS ${symbols}/generator/*.cpp)
file(GLOB generator_headers ${symbols}/*.h ${symbols}/generator/*.h ${symbols}/*/library.h)
file(GLOB tables CONFIGURE_DEPENDS ${symbols}/*/functions/*.rows)
list(APPEND generator_sources ${DESCRIPTOR_SOURCES})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${symbols}/catalogue.txt ${generator_sources} ${generator_headers} ${tables})

set(generator ${GENERATED}/generator)
foreach(input ${generator_sources} ${generator_headers})
  if(${input} IS_NEWER_THAN ${generator})
    list(TRANSFORM generator_sources REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
    file(WRITE ${generator}.cpp ${includes})
    try_compile(is_built ${GENERATED} ${generator}.cpp
      CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}"
      COPY_FILE ${generator} OUTPUT_VARIABLE compiler_said)
    if(NOT is_built)
      message(FATAL_ERROR "The generator does not compile:\n${compiler_said}")
    endif()
    file(TOUCH ${generator})
    break()
  endif()
endforeach()

execute_process(COMMAND ${generator} ${symbols} ${GENERATED} COMMAND_ERROR_IS_FATAL ANY)
include(${GENERATED}/catalogue.cmake)
