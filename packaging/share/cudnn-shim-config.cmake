# find_package(cudnn-shim) gives the target cudnn-shim::shimcheck, and:
#
#   cudnn_shim_bundle(DESTINATION folder [flags of shimcheck bundle...])
#
# At install time it bundles the shim into that folder of the prefix. Call it after the project's own
# install() rules.
get_filename_component(_cudnn_shim_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET cudnn-shim::shimcheck)
  add_executable(cudnn-shim::shimcheck IMPORTED)
  set_target_properties(cudnn-shim::shimcheck PROPERTIES
    IMPORTED_LOCATION "${_cudnn_shim_prefix}/bin/shimcheck")
endif()
unset(_cudnn_shim_prefix)

function(cudnn_shim_bundle)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" DESTINATION "")
  if(NOT arg_DESTINATION)
    message(FATAL_ERROR "cudnn_shim_bundle needs DESTINATION: the application's folder below the "
      "prefix, or . if the prefix holds nothing else")
  endif()
  get_target_property(shimcheck cudnn-shim::shimcheck IMPORTED_LOCATION)
  set(flags "")
  foreach(flag IN LISTS arg_UNPARSED_ARGUMENTS)
    string(APPEND flags " [==[${flag}]==]")
  endforeach()
  install(CODE "
    execute_process(COMMAND [==[${shimcheck}]==] bundle
      \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${arg_DESTINATION}\"${flags} RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR \"shimcheck bundle failed; its message is above\")
    endif()")
endfunction()
