add_fake(cusolver12 fake-cusolver120 plain_behaviour)
# A fake states its version only in its name.
set_target_properties(fake-cusolver120_libcusolver.so.12 PROPERTIES OUTPUT_NAME libcusolver.so.12.0.4)

add_tests(shim calls_test.cpp)
add_tests(real_library real_test.cpp)
add_tests(gpu gpu_test.cpp sizes_test.cpp)
add_header_test(cusolver cuda11 cuda12 cuda13)
