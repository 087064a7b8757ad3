# Makes NAME.cpp, whose `symbol` is a digest of the tools' names and of the files and folders that
# follow.
function(add_source_digest name symbol tools)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /* REGEX "/[^./]+$")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS LIST_DIRECTORIES false ${ARGN})
  list(JOIN sources "\n" lines)
  file(CONFIGURE OUTPUT ${name}.txt CONTENT "${lines}\n")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${name}.cpp -DSYMBOL=${symbol} -DFILES=${name}.txt
      "-DTOOLS=${tools}" -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
    DEPENDS ${sources} VERBATIM)
  set_source_files_properties(${name}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
