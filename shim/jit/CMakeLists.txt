# Linked in, since the host may have other versions loaded, or none.
foreach(name lz4 zstd)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  find_path(${name}_INCLUDE_DIR ${name}.h REQUIRED)
endforeach()

add_library(ptx_cutter STATIC embedded_code.cpp ptx/cutting.cpp ptx/program.cpp ptx/statements.cpp
  ptx/repairs.cpp ptx/variable.cpp)
target_include_directories(ptx_cutter SYSTEM PUBLIC ${lz4_INCLUDE_DIR} ${zstd_INCLUDE_DIR})
target_link_libraries(ptx_cutter PUBLIC capability ${lz4_ARCHIVE} ${zstd_ARCHIVE})
optimize_for_speed(ptx_cutter)

add_own_library(preload-jit jit.map OFF calls.cpp deferred_module.cpp dlsym.cpp gpu.cpp hooks.cpp
  ../inject/common.cpp ../inject/definitions.cpp ../nvrtc/lowering.cpp ../nvrtc/scheduling.cpp)
target_link_libraries(preload-jit PRIVATE ptx_cutter Threads::Threads)
set_source_files_properties(dlsym.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -fno-sanitize=all)
