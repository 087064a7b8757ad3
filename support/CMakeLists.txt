instrument_this_folder()

add_library(support STATIC command.cpp environment.cpp fork_safe_mutex.cpp log.cpp program.cpp
  quirks.cpp record_store.cpp settings.cpp settings_file.cpp settings_layers.cpp text.cpp
  version.cpp)
target_link_libraries(support PUBLIC Threads::Threads)

# toml++, spdlog and fmt are compiled in from their headers: the host may have other versions loaded.
get_target_property(spdlog_includes spdlog::spdlog_header_only INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(spdlog_definitions spdlog::spdlog_header_only INTERFACE_COMPILE_DEFINITIONS)
target_include_directories(support SYSTEM PRIVATE ${spdlog_includes} ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(support PRIVATE FMT_HEADER_ONLY SPDLOG_DISABLE_DEFAULT_LOGGER
  SPDLOG_NO_TLS SPDLOG_PREVENT_CHILD_FD)
if(spdlog_definitions)
  target_compile_definitions(support PRIVATE ${spdlog_definitions})
endif()
# GCC 13 sees out-of-bounds copies in fmt 9's buffers that are not there.
set_source_files_properties(log.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow>")
