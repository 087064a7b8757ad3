add_own_library(preload-mask mask.map ON hooks.cpp mask.cpp queries.cpp)
target_link_libraries(preload-mask PRIVATE definitions interposer start_hook)
optimize_for_speed(preload-mask)
