instrument_this_folder()

add_library(symbols STATIC client.cpp cublas/status.cpp libraries.cpp status.cpp table.cpp)
target_link_libraries(symbols PUBLIC ${CMAKE_DL_LIBS})

add_executable(write_version_script write_version_script.cpp)
target_link_libraries(write_version_script PRIVATE symbols)

add_executable(write_coverage_page write_coverage_page.cpp)
target_link_libraries(write_coverage_page PRIVATE symbols)
add_custom_target(coverage_page COMMAND write_coverage_page ${PROJECT_SOURCE_DIR}/docs/coverage.md)
