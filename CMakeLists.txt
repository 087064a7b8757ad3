cmake_minimum_required(VERSION 3.20)
project(cudnn-shim VERSION 0.2.0 LANGUAGES CXX)

option(CUDNN_SHIM_WERROR "Treat compiler warnings as errors" OFF)
option(CUDNN_SHIM_TESTS "Build the tests, their fakes and the CPU stand-in" ON)

# Most of a file's time goes on the standard library's headers. A target's private names must differ.
option(CMAKE_UNITY_BUILD "Compile each target's files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_SKIP_BUILD_RPATH ON)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wshadow -ffunction-sections -fdata-sections)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-subobject-linkage)  # it takes an included source file for a header
endif()
if(CUDNN_SHIM_WERROR)
  add_compile_options(-Werror)
endif()

# The build tree has the layout of an installation, so everything runs from either.
set(BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SHIM_SUBDIR lib/cudnn-shim)

find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/catalogue.cmake)
include(cmake/common_headers.cmake)
include(cmake/posing_library.cmake)
include(cmake/sanitizers.cmake)
include(cmake/source_digest.cmake)

# The names of local symbols are a third of each file. The build folder keeps them, for debuggers.
install(CODE "set(CMAKE_INSTALL_DO_STRIP ON)")

add_subdirectory(symbols)
add_subdirectory(support)
add_subdirectory(code)
add_subdirectory(lift)
add_subdirectory(capability)
add_subdirectory(reference)
add_subdirectory(shim)
add_subdirectory(shimcheck)
add_subdirectory(examples/train_network)
add_subdirectory(packaging)
if(CUDNN_SHIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
