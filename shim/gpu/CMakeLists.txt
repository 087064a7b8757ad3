add_library(gpu STATIC driver.cpp scratch.cpp timing.cpp)
# A file takes only what it calls, and the hooks have no session for the last two.
set_target_properties(gpu PROPERTIES UNITY_BUILD OFF)
target_link_libraries(gpu PUBLIC front)
optimize_for_speed(gpu)
