# CUDNN_SHIM_SANITIZE instruments the product. The tests only link the runtime, so that one build
# folder can change sanitizers without compiling them again.
set(CUDNN_SHIM_SANITIZE "" CACHE STRING "address (with undefined behaviour) or thread")

if(CUDNN_SHIM_SANITIZE STREQUAL address)
  # The checks of each pointer would double the code. ASan reports a null all the same, and the
  # fuzzer has them for the code that reads files.
  set(SANITIZER -fsanitize=address,undefined -fno-sanitize=vptr,null,alignment,pointer-overflow
    -fno-sanitize-recover=all)
  set(SANITIZER_RUNTIME "-lasan -lubsan")
elseif(CUDNN_SHIM_SANITIZE STREQUAL thread)
  set(SANITIZER -fsanitize=thread)
  set(SANITIZER_RUNTIME -ltsan)
elseif(CUDNN_SHIM_SANITIZE)
  message(FATAL_ERROR "CUDNN_SHIM_SANITIZE must be address, thread or empty")
endif()

# Each change of sanitizer links everything again, which mold does in a fifth of the time.
if(SANITIZER)
  list(JOIN SANITIZER " " flags)
  string(APPEND CMAKE_EXE_LINKER_FLAGS " ${flags} -fuse-ld=mold")
endif()

# For the targets that the current folder adds from here on.
macro(instrument_this_folder)
  if(SANITIZER)
    # Guarded globals would keep all unused code in each library. The assertions and
    # -fsanitize=bounds watch the tables instead.
    add_compile_options(${SANITIZER} -O0 -g1 --param=asan-globals=0 -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fuse-ld=mold)
  endif()
endmacro()

# The C++ runtime is linked in, because the host may bring an older one. A sanitizer must see each
# exception, which it does through the shared unwinder.
set(STATIC_RUNTIME -static-libstdc++)
if(NOT SANITIZER)
  list(APPEND STATIC_RUNTIME -static-libgcc)
endif()
