# None of this is installed.
add_library(fake_driver SHARED driver.cpp)
target_link_libraries(fake_driver PRIVATE support)
target_link_options(fake_driver PRIVATE LINKER:-Bsymbolic)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${TESTS_DIR}/fake-driver)

add_library(model STATIC model_convolution.cpp model_descriptors.cpp model_layers.cpp)
target_link_libraries(model PUBLIC reference symbols)

add_custom_target(recording)
add_custom_target(stand_in)
add_custom_target(fakes)
add_dependencies(fakes fake_driver recording stand_in)

# Further arguments are extra symbols to export.
function(add_fake_files kind generation folder)
  foreach(part "" ${PARTS_${generation}})
    add_cudnn_library(${kind} ${generation} "${part}" ${TESTS_DIR}/${folder}
      cudnn_ops_infer_version ${ARGN})
    target_link_libraries(${library} PRIVATE fake_exports${generation} model)
    target_link_options(${library} PRIVATE -s)
    add_dependencies(${kind} ${library})
  endforeach()
endfunction()

function(add_fake generation minor patch)
  add_library(fake_exports${generation} OBJECT cudnn.cpp)
  target_compile_definitions(fake_exports${generation} PRIVATE CUDNN_GENERATION=${generation}
    FAKE_MINOR=${minor} FAKE_PATCH=${patch})
  add_fake_files(recording ${generation} fake-cudnn${generation})
endfunction()

add_fake(5 1 10)
add_fake(7 6 5)
add_fake(8 4 1)
add_fake(9 10 2)
add_fake_files(stand_in 9 stand-in cudnn_shim_stand_in)

# Renamed as a wheel does it, which leaves the symbols' versions as they were.
add_cudnn_library(hashed 7 "" ${TESTS_DIR}/fake-hashed)
target_link_libraries(hashed7 PRIVATE fake_exports7 model)
set_target_properties(hashed7 PROPERTIES OUTPUT_NAME cudnn-463fd6d5 SUFFIX .so.7.6.5)

add_library(fake_cublas OBJECT cublas.cpp)
foreach(generation 100 120 130)
  foreach(part "" ${PARTS_${generation}})
    add_cudnn_library(recording ${generation} "${part}" ${TESTS_DIR}/fake-cublas${generation})
    target_link_libraries(${library} PRIVATE fake_cublas)
    add_dependencies(recording ${library})
  endforeach()
endforeach()

add_cudnn_library(cublas_user 9 adv ${TESTS_DIR}/fake-cublas-user fake_use_cublas)
target_sources(${library} PRIVATE cublas_user.cpp)
target_link_libraries(${library} PRIVATE fake_exports9 model recording120Lt)

add_library(fake_runtime SHARED runtime.cpp)
set_target_properties(fake_runtime PROPERTIES OUTPUT_NAME cudart SUFFIX .so.10.0
  LIBRARY_OUTPUT_DIRECTORY ${TESTS_DIR}/fake-runtime)
add_dependencies(fakes ${library})

add_library(failing_disk MODULE failing_disk.cpp)
add_dependencies(fakes failing_disk)
