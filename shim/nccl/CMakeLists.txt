add_own_library(shim-nccl ../guard/stand_in.map OFF exports.cpp one_rank.cpp)
target_link_libraries(shim-nccl PRIVATE gpu)
optimize_for_size(shim-nccl)
