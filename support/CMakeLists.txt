instrument_this_folder()

add_library(support STATIC accounts.cpp command.cpp environment.cpp fork_safe_lock.cpp
  gpu_names.cpp program.cpp record_store.cpp settings.cpp settings_file.cpp settings_layers.cpp
  text.cpp trust.cpp turn.cpp values.cpp ways.cpp)
target_link_libraries(support PUBLIC symbols Threads::Threads)
optimize_for_size(support)
target_include_directories(support SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# A small shim takes these two and no more.
set_source_files_properties(fork_safe_lock.cpp text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It runs on borrowed memory, and the exec hook needs it without the C++ library.
add_library(unseen_child STATIC unseen_child.cpp)
target_compile_options(unseen_child PRIVATE -O2 -fno-exceptions -fno-sanitize=all)
