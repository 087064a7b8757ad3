add_library(reference STATIC array.cpp matrices.cpp normalization.cpp rnn.cpp windows.cpp)
