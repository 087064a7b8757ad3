set(sequences program.cpp sequence.cpp steps_arrays.cpp steps_devices.cpp steps_kernels.cpp
  steps_memory.cpp steps_textures.cpp)

add_tests(shim runtime_test.cpp program.cpp)
add_tests(real_library real_test.cpp ${sequences})
add_tests(gpu gpu_real_test.cpp gpu_test.cpp sizes_test.cpp ${sequences})
add_dependencies(gpu_tests train_twice)
add_header_test(cudart cuda13)
