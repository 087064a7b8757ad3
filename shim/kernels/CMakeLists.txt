# What needs no GPU, and can be tested without one.
add_library(kernel_plans STATIC estimate.cpp filter_tiling.cpp gather_tiling.cpp layout.cpp
  plan.cpp code/bands.cpp code/doubles.cpp code/filter_finish.cpp code/filter_gradient.cpp
  code/filter_gradient_in_double.cpp code/gather.cpp code/gather_in_double.cpp
  code/gather_results.cpp code/grid.cpp code/plain_sums.cpp code/ptx.cpp code/splitting.cpp
  code/survey.cpp code/tensor_cores.cpp code/tiles.cpp code/variant.cpp code/weights.cpp)
target_link_libraries(kernel_plans PUBLIC support)
add_library(own_kernels STATIC contest.cpp kernels.cpp)
target_link_libraries(own_kernels PUBLIC kernel_plans gpu)
optimize_for_size(kernel_plans own_kernels)
