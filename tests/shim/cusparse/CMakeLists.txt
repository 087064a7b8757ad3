add_fake(cusparse12 fake-cusparse120 plain_behaviour)
# A fake states its version only in its name.
set_target_properties(fake-cusparse120_libcusparse.so.12 PROPERTIES OUTPUT_NAME libcusparse.so.12.6.3)

add_tests(shim calls_test.cpp)
add_tests(real_library real_test.cpp)
add_tests(gpu bench.cpp conversions_test.cpp products_test.cpp sizes_test.cpp
  triangular_test.cpp tridiagonal_test.cpp)
add_header_test(cusparse cuda11 cuda12 cuda13)
