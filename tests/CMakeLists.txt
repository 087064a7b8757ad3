find_package(GTest REQUIRED)
include(GoogleTest)
set(TESTS_DIR ${CMAKE_CURRENT_BINARY_DIR})

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()

# Test code compiles several times faster unoptimized. reference/ does the arithmetic.
add_compile_options(-O0)
add_subdirectory(fakes)
add_subdirectory(hosts)
add_subdirectory(harness)

# The tests are sorted into programs by what they need, and each program's name is their label.
foreach(kind unit shim command real_library reliability gpu)
  set(name ${kind}_tests)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE harness nlohmann_json::nlohmann_json)
  target_link_options(${name} PRIVATE LINKER:--export-dynamic-symbol=fake_cudnn_recorder)
  target_precompile_headers(${name} REUSE_FROM harness)
  # The same flags as the harness, whose precompiled header it shares.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  add_dependencies(${name} shimcheck train_network fakes hosts)
  # One of the GPU tests takes all of its memory.
  string(COMPARE EQUAL ${kind} gpu alone)
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} RUN_SERIAL ${alone})
endforeach()

function(add_tests kind)
  target_sources(${kind}_tests PRIVATE ${ARGN})
endfunction()

# Further arguments are the command. Its status 77 means that it lacks something that it needs.
function(add_script_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Holds a library's table to the headers of each toolkit that follows.
function(add_header_test library)
  foreach(toolkit ${ARGN})
    add_script_test(RealHeaders.AgreeWithOur/${library}/${toolkit}
      ${PROJECT_SOURCE_DIR}/tests/symbols/check_abi.sh ${CMAKE_CXX_COMPILER} ${PROJECT_BINARY_DIR}
      ${library} ${toolkit})
  endforeach()
endfunction()

add_tests(unit support/caches_test.cpp support/settings_file_test.cpp support/settings_test.cpp
  capability/elf/device_code_test.cpp capability/search/discovery_test.cpp
  capability/search/inspection_test.cpp capability/select/selection_test.cpp)
add_tests(real_library capability/select/real_selection_test.cpp shimcheck/compilers_test.cpp)
add_tests(reliability capability/limits_test.cpp)
add_tests(command examples/example_test.cpp capability/startup/links_test.cpp
  capability/startup/plan_test.cpp capability/startup/static_plan_test.cpp
  shimcheck/bundle_test.cpp shimcheck/bundle_life_test.cpp shimcheck/bundle_access_test.cpp
  shimcheck/bundle_packaging_test.cpp shimcheck/bundle_renewal_test.cpp shimcheck/cure_test.cpp
  shimcheck/fetch_test.cpp shimcheck/reports_test.cpp shimcheck/run_test.cpp
  shimcheck/scan_test.cpp shimcheck/tools_test.cpp shimcheck/verdicts_test.cpp
  shimcheck/containers/docker_test.cpp shimcheck/containers/images_test.cpp
  shimcheck/containers/rewriting_test.cpp shimcheck/containers/sandbox_test.cpp)
target_link_libraries(command_tests PRIVATE startup)

add_subdirectory(conformance)
add_subdirectory(lift)
add_subdirectory(released)
add_subdirectory(symbols)
foreach(part core guard jit magma nccl ${LIBRARIES})
  add_subdirectory(shim/${part})
endforeach()

foreach(part manual completion module cmake)
  add_script_test(Installed.${part} ${CMAKE_CURRENT_SOURCE_DIR}/packaging/installed.sh
    ${PROJECT_BINARY_DIR} ${part})
endforeach()
add_script_test(Installed.size ${CMAKE_CURRENT_SOURCE_DIR}/packaging/size.sh ${PROJECT_BINARY_DIR})
