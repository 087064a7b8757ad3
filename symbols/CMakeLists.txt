add_library(symbols STATIC status.cpp table.cpp)
target_link_libraries(symbols PUBLIC ${CMAKE_DL_LIBS})

add_executable(write_version_script write_version_script.cpp)
target_link_libraries(write_version_script PRIVATE symbols)
