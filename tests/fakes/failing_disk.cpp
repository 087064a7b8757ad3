// Preloaded, it lets FAULT_AFTER changes to the disk happen. Then, by FAULT, it kills the process
// ("kill"), or fails what takes space ("full") or every change ("read-only").
#include <dlfcn.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

extern "C" int raise(int signal);

namespace {

long changes = 0;

template <class Result, class... Arguments>
Result change(const char* name, bool takes_space, Arguments... arguments) {
  const std::string_view fault = std::getenv("FAULT");
  if (changes++ >= std::strtol(std::getenv("FAULT_AFTER"), nullptr, 10)) {
    if (fault == "kill") raise(9);
    errno = fault == "full" ? ENOSPC : EROFS;
    if (takes_space || fault != "full") return -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int mkdirat(int folder, const char* name, mode_t mode) {
  return change<int>(__func__, true, folder, name, mode);
}

int unlinkat(int folder, const char* name, int flags) {
  return change<int>(__func__, false, folder, name, flags);
}

int renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return change<int>(__func__, false, from_folder, from, to_folder, to);
}

ssize_t write(int file, const void* bytes, size_t size) {
  if (file > 2) return change<ssize_t>(__func__, true, file, bytes, size);
  return reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, __func__))(file, bytes, size);
}
}
#pragma GCC visibility pop
