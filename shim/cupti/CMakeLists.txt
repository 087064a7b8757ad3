# For the releases of CUPTI that `fetch` cannot install. functions.txt has those of 10.0 and 11.7.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS functions.txt)
file(READ functions.txt names)
string(REGEX REPLACE "([A-Za-z0-9_]+)" "REFUSE(cupti\\1)" names "${names}")
file(CONFIGURE OUTPUT ${GENERATED}/cupti_functions.inc CONTENT "@names@" @ONLY)

add_library(cupti_code OBJECT stand_in.cpp)
foreach(release 7.5 8.0 9.0 9.1 9.2 10.1 10.2 11.0 11.1 11.2 11.3 11.4 11.5 11.6)
  set(soname libcupti.so.${release})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${soname}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "@soname@ { global: cupti*; local: *; };" @ONLY)
  add_library(${soname} SHARED $<TARGET_OBJECTS:cupti_code>)
  set_target_properties(${soname} PROPERTIES PREFIX "" SUFFIX "" LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${SHIM_ROOT}/cupti)
  target_link_options(${soname} PRIVATE LINKER:--as-needed,--version-script=${script})
  add_dependencies(shims ${soname})
  install(TARGETS ${soname} DESTINATION ${SHIM_SUBDIR}/cupti)
endforeach()
