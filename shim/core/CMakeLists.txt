# Files share their state only if they come from the same sources and tools.
add_source_digest(build_id cudnn_shim_build_id
  "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CUDNN_SHIM_SANITIZE}"
  capability shim support code symbols)

# What every one of our files has. A hook must not get what it does not call, such as a constructor.
add_library(front STATIC build_id.cpp front/entry.cpp front/find_core.cpp
  front/hook_settings.cpp front/host.cpp)
set_target_properties(front PROPERTIES UNITY_BUILD OFF)
target_link_libraries(front PUBLIC capability)

add_library(core_beside OBJECT front/core_beside.cpp)
target_link_libraries(core_beside PUBLIC front)
optimize_for_speed(front core_beside)

add_library(own_core OBJECT process/backend.cpp process/choice.cpp process/descriptors.cpp
  process/log_file.cpp
  process/own_core.cpp process/probe.cpp process/probe_helper.cpp process/rebinding.cpp
  process/session.cpp process/settings.cpp process/shims.cpp process/summary.cpp process/trace.cpp)
target_link_libraries(own_core PUBLIC front unseen_child)
optimize_for_size(own_core)
target_link_options(own_core INTERFACE LINKER:--entry=cudnn_shim_probe_main)

# spdlog and fmt are compiled in from their headers: the host may have other versions loaded.
get_target_property(spdlog_includes spdlog::spdlog_header_only INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(spdlog_definitions spdlog::spdlog_header_only INTERFACE_COMPILE_DEFINITIONS)
target_include_directories(own_core SYSTEM PRIVATE ${spdlog_includes})
target_compile_definitions(own_core PRIVATE FMT_HEADER_ONLY SPDLOG_DISABLE_DEFAULT_LOGGER
  SPDLOG_NO_TLS SPDLOG_PREVENT_CHILD_FD)
if(spdlog_definitions)
  target_compile_definitions(own_core PRIVATE ${spdlog_definitions})
endif()
# GCC 13 sees out-of-bounds copies in fmt 9's buffers that are not there.
set_source_files_properties(process/log_file.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow>")

add_own_library(shim-core core.map ON)
