add_library(definitions OBJECT definitions.cpp)
add_library(interposer OBJECT dlsym.cpp interposer.cpp)
target_link_libraries(interposer PUBLIC gpu)
optimize_for_speed(definitions interposer)
set_source_files_properties(dlsym.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-sanitize=all)
