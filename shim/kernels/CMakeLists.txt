# The GPU's side is compiled on the user's machine, so its text is a part of ours.
set(texts "")
foreach(file arguments.h device/grid.cu device/tensor_cores.cu device/gather.cu
    device/filter_gradient.cu device/compare.cu)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  cmake_path(GET file STEM name)
  string(APPEND texts "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${GENERATED}/kernel_sources.inc CONTENT "@texts@" @ONLY)

# What needs no GPU, and can be tested without one.
add_library(kernel_plans STATIC compiler.cpp plan.cpp)
target_link_libraries(kernel_plans PUBLIC support)
add_library(own_kernels STATIC contest.cpp kernels.cpp machine_code.cpp nvrtc_search.cpp)
target_link_libraries(own_kernels PUBLIC kernel_plans gpu)
optimize_for_size(kernel_plans own_kernels)
