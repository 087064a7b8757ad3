instrument_this_folder()

add_library(gpu_code STATIC cubin.cpp module.cpp walker.cpp)
target_link_libraries(gpu_code PUBLIC support)
optimize_for_size(gpu_code)

# Linked in, since the host may have other versions loaded, or none.
foreach(name lz4 zstd)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  find_path(${name}_INCLUDE_DIR ${name}.h REQUIRED)
endforeach()

add_library(ptx_cutter STATIC embedded_code.cpp payload.cpp ptx/cutting.cpp ptx/marks.cpp
  ptx/program.cpp ptx/statements.cpp ptx/repairs.cpp ptx/scheduling.cpp ptx/variable.cpp)
target_include_directories(ptx_cutter SYSTEM PUBLIC ${lz4_INCLUDE_DIR} ${zstd_INCLUDE_DIR})
target_link_libraries(ptx_cutter PUBLIC gpu_code ${lz4_ARCHIVE} ${zstd_ARCHIVE})
optimize_for_speed(ptx_cutter)
