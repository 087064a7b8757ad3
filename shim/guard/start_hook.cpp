// The C library's start-up code calls this hook for each file, after the loader has bound it and
// before its constructors. That is so whether it is linked or opened, and with any flags.
//
// Allocators and sanitizers are among the callers, so until a file proves to hold GPU code nothing
// here allocates or calls what they replace. This file is never instrumented.
#include "shim/guard/start_hook.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace cudnn_shim::preload {
namespace {

bool read_at(long file, void* target, unsigned long bytes, unsigned long offset) {
  return syscall(SYS_pread64, file, target, bytes, offset) > 0;
}

bool names_gpu_code(long file) {
  constexpr char kSection[] = ".nv_fatbin";
  Elf64_Ehdr header;
  Elf64_Shdr names;
  char text[2048];
  if (!read_at(file, &header, sizeof(header), 0) ||
      !read_at(file, &names, sizeof(names), header.e_shoff + header.e_shstrndx * sizeof(names)))
    return false;
  if (names.sh_size > sizeof(text)) return true;  // a closer look will tell
  if (!read_at(file, text, names.sh_size, names.sh_offset)) return false;
  for (unsigned long at = 0; at + sizeof(kSection) <= names.sh_size; ++at) {
    unsigned long same = 0;
    while (same < sizeof(kSection) && text[at + same] == kSection[same]) ++same;
    if (same == sizeof(kSection)) return true;
  }
  return false;
}

// The runtime and some parts of cuDNN hold no code for the GPU.
bool is_named_like_cuda(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) name = *path == '/' ? path + 1 : name;
  const auto starts_with = [name](const char* start) {
    const char* at = name;
    while (*start != '\0' && *start == *at) ++start, ++at;
    return *start == '\0';
  };
  return starts_with("libcud") && !starts_with("libcuda.");
}

bool may_hold_gpu_code(const char* path) {
  if (is_named_like_cuda(path)) return true;
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool is_named = names_gpu_code(file);
  syscall(SYS_close, file);
  return is_named;
}

// A container may have no /proc.
const char* path_of_program() {
  constexpr const char* kLink = "/proc/self/exe";
  return syscall(SYS_access, kLink, F_OK) == 0
             ? kLink
             : reinterpret_cast<const char*>(getauxval(AT_EXECFN));
}

// By name, because each may be loaded long after this file is bound.
void check_if_loaded(const char* name, const char* path, const link_map* object) {
  if (const auto check = reinterpret_cast<FileCheck*>(dlsym(RTLD_DEFAULT, name)))
    check(path, object);
  else
    dlerror();  // the host must not read our failed look-up as its own
}

}  // namespace

[[gnu::weak]] void wake_guard(const char* /*path*/) {}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library chose the name
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const int saved_errno = errno;
  Dl_info info;
  link_map* object = nullptr;
  if (dladdr1(__builtin_return_address(0), &info, reinterpret_cast<void**>(&object),
              RTLD_DL_LINKMAP) != 0) {
    const char* path = *object->l_name != '\0' ? object->l_name : path_of_program();
    if (may_hold_gpu_code(path)) {
      wake_guard(path);
      check_if_loaded("cudnn_shim_check_kernels", path, object);
      check_if_loaded("cudnn_shim_check_mask", path, object);
      check_if_loaded("cudnn_shim_check_libraries", path, object);
    }
  }
  errno = saved_errno;
}

}  // namespace cudnn_shim::preload
