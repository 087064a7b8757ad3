add_own_library(shim-nccl ../inject/stand_in.map OFF ../inject/common.cpp exports.cpp one_rank.cpp)
optimize_for_size(shim-nccl)
