instrument_this_folder()

add_library(capability STATIC
  advice.cpp binary_file.cpp dependencies.cpp device_code.cpp discovery.cpp driver_report.cpp
  elf_file.cpp gpu_traits.cpp identity.cpp inspection.cpp installation.cpp library_search.cpp links.cpp
  loading.cpp machine.cpp masking.cpp places.cpp process.cpp replacement.cpp selection.cpp)
target_link_libraries(capability PUBLIC support symbols)
