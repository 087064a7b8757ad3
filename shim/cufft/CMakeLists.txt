add_shims(cufft execution.cpp hermitian.cpp plans.cpp spectrum_copy.cpp version.cpp)
