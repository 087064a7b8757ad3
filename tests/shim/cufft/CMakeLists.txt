add_fake(cufft12 fake-cufft120 plain_behaviour)
add_fake(cufft10 fake-cufft101 plain_behaviour)
# A fake states its version only in its name.
set_target_properties(fake-cufft101_libcufft.so.10 PROPERTIES OUTPUT_NAME libcufft.so.10.9.0)
set_target_properties(fake-cufft120_libcufft.so.12 PROPERTIES OUTPUT_NAME libcufft.so.12.0.0)

add_tests(shim calls_test.cpp)
add_tests(real_library real_test.cpp)
add_tests(gpu gpu_test.cpp sizes_test.cpp)
add_header_test(cufft cuda11 cuda12 cuda13)
