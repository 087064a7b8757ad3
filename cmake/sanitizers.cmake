# CUDNN_SHIM_SANITIZE instruments the product. The tests only link the runtime, so that one build
# folder can change sanitizers without compiling them again.
set(CUDNN_SHIM_SANITIZE "" CACHE STRING "address (with undefined behaviour) or thread")

if(CUDNN_SHIM_SANITIZE STREQUAL address)
  set(SANITIZER -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  set(SANITIZER_RUNTIME "-lasan -lubsan")
elseif(CUDNN_SHIM_SANITIZE STREQUAL thread)
  set(SANITIZER -fsanitize=thread)
  set(SANITIZER_RUNTIME -ltsan)
elseif(CUDNN_SHIM_SANITIZE)
  message(FATAL_ERROR "CUDNN_SHIM_SANITIZE must be address, thread or empty")
endif()

add_link_options("$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${SANITIZER}>")

# For the targets that the current folder adds from here on.
macro(instrument_this_folder)
  if(SANITIZER)
    add_compile_options(${SANITIZER} -O0 -g1)
  endif()
endmacro()

# The C++ runtime is linked in, because the host may bring an older one. A sanitizer must see each
# exception, which it does through the shared unwinder.
set(STATIC_RUNTIME -static-libstdc++ "$<$<NOT:$<BOOL:${SANITIZER}>>:-static-libgcc>")
