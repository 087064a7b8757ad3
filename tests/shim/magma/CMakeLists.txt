add_tests(shim refusal_test.cpp)
add_tests(gpu factors_test.cpp spectra_test.cpp)
add_script_test(RealHeaders.AgreeWithOur/magma ${PROJECT_SOURCE_DIR}/tests/symbols/check_abi.sh
  ${CMAKE_CXX_COMPILER} ${PROJECT_BINARY_DIR} magma magma)
