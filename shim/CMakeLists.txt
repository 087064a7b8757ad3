instrument_this_folder()
if(SANITIZER)
  # In this order each library keeps an operator new of its own, as it does in a release.
  set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a ${SANITIZER_RUNTIME}")
endif()

# Everything but the exports is compiled once, and linked into each library.
add_library(shim_loader STATIC
  host.cpp own_settings.cpp summary.cpp
  entry/guard.cpp entry/trace.cpp
  hub/device.cpp hub/native.cpp
  loader/backend.cpp loader/choice.cpp loader/marker.cpp loader/probe.cpp loader/probe_helper.cpp
  loader/readiness.cpp loader/rebinding.cpp)
target_link_libraries(shim_loader PUBLIC capability)

# The preload libraries must not get their constructors and destructors.
set_source_files_properties(entry/guard.cpp summary.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Apart, for the benchmark to use on a cuDNN of its own.
add_library(graph_plans STATIC backend/speed/graph.cpp)

add_library(shim_core STATIC
  answer/handle.cpp answer/version.cpp
  backend/algorithm.cpp backend/algorithm_traits.cpp backend/convolution.cpp
  backend/empty_filter.cpp backend/fused_ops.cpp backend/library.cpp
  backend/native_convolution.cpp backend/repacking.cpp
  backend/rnn/compute.cpp backend/rnn/descriptor.cpp backend/rnn/find.cpp backend/rnn/options.cpp
  backend/rnn/sequence.cpp backend/rnn/sizes.cpp backend/rnn/v8.cpp
  backend/speed/known_convolution.cpp backend/speed/methods.cpp backend/speed/runner.cpp
  backend/speed/scratch.cpp backend/speed/tuning.cpp
  entry/entry.cpp hub/descriptors.cpp
  upgrade/activation.cpp upgrade/algorithm_choice.cpp upgrade/algorithm_queries.cpp
  upgrade/attention.cpp upgrade/batch_norm.cpp upgrade/callback.cpp upgrade/convolution.cpp
  upgrade/convolution_descriptor.cpp upgrade/ctc.cpp upgrade/host_convolution.cpp
  upgrade/pooling.cpp upgrade/rnn.cpp upgrade/tensor.cpp)
target_link_libraries(shim_core PUBLIC graph_plans shim_loader)
target_precompile_headers(shim_core PRIVATE routes.h)

# cuBLAS kept its signatures, so even its exports are compiled once.
add_library(shim_cublas OBJECT cublas/answers.cpp cublas/exports.cpp cublas/gemm.cpp cublas/lt.cpp
  cublas/math_mode.cpp)
target_link_libraries(shim_cublas PUBLIC shim_loader)

add_custom_target(shims)

function(finish_shim target folder)
  target_link_options(${target} PRIVATE ${STATIC_RUNTIME}
    LINKER:-z,nodelete,-z,defs,-Bsymbolic,--gc-sections,--entry=cudnn_shim_probe_main)
  add_dependencies(shims ${target})
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

# Further arguments are what to link.
function(add_shims generation folder)
  foreach(part "" ${PARTS_${generation}})
    add_cudnn_library(shim ${generation} "${part}" ${PROJECT_BINARY_DIR}/${SHIM_SUBDIR}/${folder}
      cudnn_shim_marker)
    target_link_libraries(${library} PRIVATE exports${generation} ${ARGN})
    finish_shim(${library} ${SHIM_SUBDIR}/${folder})
  endforeach()
endfunction()

foreach(generation ${CUDNN_GENERATIONS})
  add_library(exports${generation} OBJECT entry/exports.cpp)
  target_compile_definitions(exports${generation} PRIVATE CUDNN_GENERATION=${generation})
  add_shims(${generation} cudnn${generation} shim_core)
endforeach()

foreach(generation ${CUBLAS_GENERATIONS})
  add_library(exports${generation} OBJECT cublas/generation.cpp)
  target_compile_definitions(exports${generation} PRIVATE CUBLAS_GENERATION=${generation})
  soname_version(${generation})
  add_shims(${generation} cublas${version} shim_cublas shim_loader)
endforeach()

# Further arguments are its sources.
function(add_preload name)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/preload/${name}.map)
  add_library(preload-${name} SHARED preload/common.cpp ${ARGN})
  target_link_libraries(preload-${name} PRIVATE shim_loader)
  target_link_options(preload-${name} PRIVATE LINKER:--version-script=${script})
  set_target_properties(preload-${name} PROPERTIES LINK_DEPENDS ${script}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SHIM_SUBDIR})
  finish_shim(preload-${name} ${SHIM_SUBDIR})
endfunction()

add_preload(open preload/open.cpp)
add_preload(mask preload/mask.cpp preload/mask_hooks.cpp)
