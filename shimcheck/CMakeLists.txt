# It works in child processes, never in threads.
if(NOT CUDNN_SHIM_SANITIZE STREQUAL thread)
  instrument_this_folder()
endif()

add_executable(shimcheck
  bundle/access.cpp bundle/backends.cpp bundle/bundle.cpp bundle/changes.cpp
  bundle/confined_folder.cpp bundle/content.cpp bundle/draft.cpp bundle/earlier_releases.cpp
  bundle/elf_tables.cpp bundle/hooks.cpp bundle/lifted.cpp bundle/linking.cpp bundle/manifest.cpp
  bundle/plan.cpp bundle/programs.cpp bundle/request.cpp bundle/settings_files.cpp bundle/shims.cpp bundle/texts.cpp
  bundle/traces.cpp bundle/undo.cpp bundle/unlinking.cpp
  compilers/call.cpp compilers/installed.cpp compilers/nvcc.cpp compilers/nvcc_line.cpp
  compilers/ptxas.cpp compilers/xla.cpp
  containers/apptainer.cpp containers/bubblewrap.cpp containers/docker.cpp containers/engines.cpp
  containers/enroot.cpp containers/launchers.cpp containers/options.cpp containers/passage.cpp
  fetch/download.cpp fetch/fetch.cpp fetch/installer.cpp fetch/offer.cpp fetch/shortfall.cpp
  fetch/supervision.cpp fetch/workshop.cpp
  images/confinement.cpp images/image.cpp images/layers.cpp images/saved_image.cpp
  images/tar_reader.cpp
  lift/ahead.cpp lift/for_host.cpp lift/inventory.cpp lift/lift.cpp lift/lifting.cpp
  lift/outlook.cpp
  run/compat_driver.cpp run/env.cpp run/launch.cpp run/links.cpp run/run.cpp run/wishes.cpp
  scan/archives.cpp scan/binary.cpp scan/conclusion.cpp scan/diagnosis.cpp scan/frameworks.cpp
  scan/gpu_code.cpp scan/hiding_places.cpp scan/libraries.cpp scan/listing.cpp scan/nvrtc.cpp
  scan/compilers.cpp scan/marked_ptx.cpp scan/optional.cpp scan/prediction.cpp scan/scan.cpp scan/survey.cpp scan/system.cpp
  scan/target.cpp scan/wrappers.cpp scan/zip.cpp
  selftest/device.cpp selftest/lifting/checks.cpp selftest/magma/checks.cpp selftest/selftest.cpp
  child.cpp compile_cache.cpp explain.cpp gpu_context.cpp gpus.cpp invocation.cpp layout.cpp
  libstdcxx.cpp main.cpp overview.cpp programs.cpp report.cpp scratch_folder.cpp terminal.cpp
  warm.cpp workers.cpp)
for_each_library(DECLARATIONS "namespace * {\nstd::span<const shimcheck::Check> checks();\n}\n")
for_each_library(ENTRIES "  if (library.stem == \"*\") return *::checks();\n")
configure_file(selftest/checks.cpp.in checks.cpp @ONLY)
list(TRANSFORM LIBRARIES REPLACE ".+" "selftest/\\0/checks.cpp" OUTPUT_VARIABLE checks)
target_sources(shimcheck PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/checks.cpp ${checks})
# Its time goes on reading files. Optimizing it further would be a fifth of the whole build.
if(NOT CUDNN_SHIM_SANITIZE STREQUAL address)
  target_compile_options(shimcheck PRIVATE $<$<CONFIG:Release>:-Og>)
endif()
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_precompile_headers(shimcheck PRIVATE <nlohmann/json.hpp> <iostream> <set>)
find_library(zlib_ARCHIVE libz.a REQUIRED)
find_path(zlib_INCLUDE_DIR zlib.h REQUIRED)
target_include_directories(shimcheck SYSTEM PRIVATE ${zlib_INCLUDE_DIR})
target_link_libraries(shimcheck PRIVATE ${zlib_ARCHIVE} lifting reference CLI11::CLI11
  nlohmann_json::nlohmann_json)
target_compile_definitions(shimcheck PRIVATE SHIM_SUBDIR="${SHIM_SUBDIR}"
  PROJECT_VERSION="${PROJECT_VERSION}")
target_link_options(shimcheck PRIVATE ${STATIC_RUNTIME}
  LINKER:--gc-sections,--export-dynamic-symbol=cudnn_shim_marker)
set_target_properties(shimcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BIN_DIR})
add_dependencies(shimcheck shims)
install(TARGETS shimcheck DESTINATION bin)
