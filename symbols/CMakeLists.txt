instrument_this_folder()

add_common_headers(speed_headers)
add_common_headers(size_headers ${SMALL_CODE})

add_library(descriptors STATIC ${DESCRIPTOR_SOURCES})

# A shim takes its own table alone. A program that held the names without need would look to `scan`
# as if it opened those libraries.
for_each_library(DECLARATIONS "namespace * {\nextern const FunctionTable kTable;\n}\n")
for_each_library(ENTRIES "&*::kTable, ")
configure_file(tables.cpp.in ${GENERATED}/tables.cpp @ONLY)
add_library(symbols STATIC accessories.cpp client.cpp companions.cpp nvidia_kernels.cpp packages.cpp
  quirks.cpp table.cpp ${GENERATED}/tables.cpp)
foreach(library ${LIBRARIES})
  target_sources(symbols PRIVATE ${library}/status.cpp ${GENERATED}/${library}/table.cpp)
endforeach()
target_link_libraries(symbols PUBLIC descriptors ${CMAKE_DL_LIBS})
set_target_properties(symbols PROPERTIES UNITY_BUILD OFF)
optimize_for_speed(descriptors symbols)

add_custom_target(coverage_page
  COMMAND ${CMAKE_COMMAND} -E copy ${GENERATED}/coverage.md ${PROJECT_SOURCE_DIR}/docs)
