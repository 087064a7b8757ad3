add_tests(unit cutter_test.cpp repairs_test.cpp)
add_tests(real_library commands_test.cpp dead_kernels_test.cpp lifting_test.cpp old_runtime.cpp
  plumbing_test.cpp retargeting_test.cpp)
add_tests(gpu old_runtime.cpp gpu_placeholder_test.cpp gpu_test.cpp
  ../../../shim/jit/placeholder_code.cpp)
target_link_libraries(unit_tests PRIVATE ptx_cutter)
target_link_libraries(real_library_tests PRIVATE ptx_cutter unseen_child)

foreach(name dead_kernel_host lifted_kernel_host)
  add_executable(${name} dead_kernel_host.cpp ../../harness/gpu_code.cpp)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TESTS_DIR}/hosts)
  add_dependencies(hosts ${name})
endforeach()
target_compile_definitions(lifted_kernel_host PRIVATE HAS_ROOM)

# A shared runtime, and a program that has one inside and links the driver.
foreach(name revealing_runtime revealing_program)
  add_library(${name} MODULE revealing_runtime.cpp)
  target_link_libraries(${name} PRIVATE capability)
  add_dependencies(real_library_tests ${name})
endforeach()
target_compile_definitions(revealing_program PRIVATE ENTRY=reveal_from_inside)
target_link_libraries(revealing_program PRIVATE -Wl,--no-as-needed fake_driver)

# For tests/applications/pieces.sh.
add_executable(write_pieces write_pieces.cpp)
target_link_libraries(write_pieces PRIVATE capability ptx_cutter)
