# Everything but the exports is compiled once, and linked into each library.
add_library(shim_core STATIC
  host.cpp
  answer/handle.cpp answer/version.cpp
  backend/algorithm.cpp backend/algorithm_traits.cpp backend/convolution.cpp
  backend/empty_filter.cpp backend/fused_ops.cpp backend/library.cpp
  backend/native_convolution.cpp backend/repacking.cpp
  backend/rnn/compute.cpp backend/rnn/descriptor.cpp backend/rnn/find.cpp backend/rnn/options.cpp
  backend/rnn/sequence.cpp backend/rnn/sizes.cpp backend/rnn/v8.cpp
  entry/entry.cpp entry/trace.cpp
  hub/descriptors.cpp hub/device.cpp hub/native.cpp
  loader/backend.cpp loader/choice.cpp loader/marker.cpp loader/probe.cpp loader/probe_helper.cpp
  upgrade/activation.cpp upgrade/algorithm_choice.cpp upgrade/algorithm_queries.cpp
  upgrade/attention.cpp upgrade/batch_norm.cpp upgrade/callback.cpp upgrade/convolution.cpp
  upgrade/convolution_descriptor.cpp upgrade/host_convolution.cpp upgrade/pooling.cpp
  upgrade/rnn.cpp upgrade/tensor.cpp)
target_link_libraries(shim_core PUBLIC capability)
target_precompile_headers(shim_core PRIVATE routes.h)

add_custom_target(shims)

function(add_shim generation part)
  add_cudnn_library(shim ${generation} "${part}" ${PROJECT_BINARY_DIR}/${SHIM_SUBDIR}/cudnn${generation}
    cudnn_shim_marker)
  target_link_libraries(${library} PRIVATE exports${generation} shim_core)
  # The C++ runtime is linked in, because the host may bring an older one.
  target_link_options(${library} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:-z,nodelete,-z,defs,-Bsymbolic,--gc-sections,--entry=cudnn_shim_probe_main)
  add_dependencies(shims ${library})
  install(TARGETS ${library} DESTINATION ${SHIM_SUBDIR}/cudnn${generation})
endfunction()

foreach(generation ${CUDNN_GENERATIONS})
  add_library(exports${generation} OBJECT entry/exports.cpp)
  target_compile_definitions(exports${generation} PRIVATE CUDNN_GENERATION=${generation})
  add_shim(${generation} "")
  foreach(part ${CUDNN_PARTS_${generation}})
    add_shim(${generation} ${part})
  endforeach()
endforeach()
