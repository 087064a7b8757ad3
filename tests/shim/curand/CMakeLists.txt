add_fake(curand10 fake-curand101 plain_behaviour)
# A fake states its version only in its name.
set_target_properties(fake-curand101_libcurand.so.10 PROPERTIES OUTPUT_NAME libcurand.so.10.4.0)

add_tests(shim small_shim_test.cpp)
add_tests(real_library real_test.cpp draws.cpp)
add_tests(gpu gpu_test.cpp sizes_test.cpp draws.cpp)
add_header_test(curand cuda13)
