add_tests(command children_test.cpp getting_in_test.cpp harmless_test.cpp masking_test.cpp
  shared_copies_test.cpp starters_test.cpp static_copies_test.cpp)
