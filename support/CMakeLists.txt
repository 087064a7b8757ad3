instrument_this_folder()

add_library(support STATIC accounts.cpp command.cpp environment.cpp fork_safe_mutex.cpp
  gpu_names.cpp program.cpp record_store.cpp settings.cpp settings_file.cpp settings_layers.cpp
  text.cpp trust.cpp values.cpp ways.cpp)
target_link_libraries(support PUBLIC symbols Threads::Threads)
optimize_for_size(support)
target_include_directories(support SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# A small shim takes these two and no more.
set_source_files_properties(fork_safe_mutex.cpp text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
