add_shims(nvtx answers.cpp)
