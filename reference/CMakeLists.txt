add_library(reference STATIC array.cpp normalization.cpp rnn.cpp windows.cpp)
