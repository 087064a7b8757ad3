add_fake(cublas10.0 fake-cublas100 plain_behaviour)
add_fake(cublas12 fake-cublas120 plain_behaviour)
add_fake(cublas13 fake-cublas130 plain_behaviour)

add_tests(shim calls_test.cpp)
add_tests(real_library real_test.cpp)
add_tests(gpu gpu_test.cpp sizes_test.cpp)
