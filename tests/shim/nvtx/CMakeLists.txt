add_header_test(nvtx cuda13)
add_tests(real_library answers_test.cpp)
