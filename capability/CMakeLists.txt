instrument_this_folder()

# Each folder uses only those above it.
add_library(capability STATIC
  elf/binary_file.cpp elf/device_code.cpp elf/elf_file.cpp elf/module_kinds.cpp
  search/dependencies.cpp search/discovery.cpp search/inspection.cpp search/installation.cpp
  search/library_search.cpp search/loading.cpp search/places.cpp search/process.cpp
  search/displaced.cpp search/python_package.cpp search/tools.cpp
  gpu/driver_report.cpp gpu/gpu_traits.cpp gpu/machine.cpp gpu/masking.cpp
  select/advice.cpp select/selection.cpp)
target_link_libraries(capability PUBLIC gpu_code)
optimize_for_size(capability)

# Apart, since it holds every library's table, which no shim should.
add_library(startup STATIC elf/names.cpp startup/companions.cpp startup/copies.cpp
  startup/judge.cpp startup/links.cpp startup/mentions.cpp startup/plan.cpp
  startup/quirk_mask.cpp startup/static_copies.cpp startup/static_plan.cpp)
target_link_libraries(startup PUBLIC capability)
optimize_for_size(startup)

# Results are kept only for the sources of the lifter that made them.
add_source_digest(lifter_id cudnn_shim_lifter_id "" lift capability/lifting symbols/nvidia_kernels.cpp
  code/cubin.cpp)
add_library(lifted_code STATIC lifter_id.cpp lifting/lifted_code.cpp lifting/sources.cpp)
target_link_libraries(lifted_code PUBLIC capability lifter ptx_cutter)
add_library(lifting STATIC lifting/decoder.cpp lifting/own_modules.cpp)
target_link_libraries(lifting PUBLIC startup lifted_code)
optimize_for_size(lifted_code lifting)
