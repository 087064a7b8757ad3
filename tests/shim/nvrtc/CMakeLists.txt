add_tests(real_library compiler.cpp lowering_test.cpp shim_test.cpp)
add_tests(gpu compiler.cpp gpu_test.cpp)
add_header_test(nvrtc cuda11 cuda13)

add_fake(nvrtc13 fake-nvrtc130 plain_behaviour)
