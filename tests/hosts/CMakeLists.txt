# Its RPATH leads to a library of its own, which no library path can override.
add_executable(linked_host linked_host.cpp)
target_compile_definitions(linked_host PRIVATE CUDNN_GENERATION=7)
target_link_libraries(linked_host PRIVATE recording7)
target_link_options(linked_host PRIVATE LINKER:--disable-new-dtags)
set_target_properties(linked_host PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN/../fake-cudnn7)

add_library(rnn_plugin MODULE rnn_plugin.cpp)
target_compile_definitions(rnn_plugin PRIVATE CUDNN_GENERATION=8)
target_link_libraries(rnn_plugin PRIVATE recording8)
target_link_options(rnn_plugin PRIVATE LINKER:-z,now)

add_custom_target(hosts)
add_dependencies(hosts linked_host rnn_plugin)
configure_file(with_pytorch.py with_pytorch.py COPYONLY)
