add_tests(gpu one_rank_test.cpp)
