// enter SHIMCHECK ARGUMENTS...: the first program in a container. It needs no C library, so it can
// say so where shimcheck does not start with the image's.
#include <sys/syscall.h>

namespace {

long call(long number, long first = 0, long second = 0, long third = 0) {
  long result = 0;
  // The fourth argument is always null.
  asm volatile("xor %%r10d, %%r10d; syscall"
               : "=a"(result)
               : "a"(number), "D"(first), "S"(second), "d"(third)
               : "rcx", "r10", "r11", "memory");
  return result;
}

long address(const void* place) { return reinterpret_cast<long>(place); }

bool starts(const char* program, const char* const* variables) {
  const long child = call(SYS_fork);
  if (child == 0) {
    int unread[2] = {};
    call(SYS_pipe, address(unread));
    call(SYS_dup2, unread[1], 1);
    const char* const words[] = {program, "--version", nullptr};
    call(SYS_execve, address(program), address(words), address(variables));
    call(SYS_exit, 1);
  }
  int status = 0;
  if (child > 0) call(SYS_wait4, child, address(&status));
  return status == 0;
}

constexpr char kRefusal[] =
    "shimcheck: this build of cudnn-shim does not start with the image's C library. Use the "
    "portable one, from the tarball or the wheel, which needs glibc 2.17 or later\n";

}  // namespace

// The stack starts with the number of arguments, and the variables follow those.
extern "C" [[gnu::used]] void enter(const long* stack) {
  const auto* const words = reinterpret_cast<const char* const*>(stack + 1);
  const char* const* variables = words + stack[0] + 1;
  if (stack[0] > 1 && starts(words[1], variables))
    call(SYS_execve, address(words[1]), address(words + 1), address(variables));
  call(SYS_write, 2, address(kRefusal), sizeof(kRefusal) - 1);
  call(SYS_exit, 126);
}

asm(".text; .globl _start; _start: mov %rsp, %rdi; call enter");
