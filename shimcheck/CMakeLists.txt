add_executable(shimcheck explain.cpp invocation.cpp layout.cpp libstdcxx.cpp main.cpp overview.cpp
  report.cpp run.cpp)
target_link_libraries(shimcheck PRIVATE capability CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(shimcheck PRIVATE SHIM_SUBDIR="${SHIM_SUBDIR}"
  PROJECT_VERSION="${PROJECT_VERSION}")
# It is often started with a host's old libstdc++ on the library path.
target_link_options(shimcheck PRIVATE -static-libstdc++ -static-libgcc 
  LINKER:--gc-sections,--export-dynamic-symbol=cudnn_shim_marker)
set_target_properties(shimcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BIN_DIR})
add_dependencies(shimcheck shims)
install(TARGETS shimcheck DESTINATION bin)
