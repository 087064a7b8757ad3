add_shims(curand generators.cpp long_draws.cpp version.cpp)
