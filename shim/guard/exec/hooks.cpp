// libpreload-exec.so is the part of the guard that is in every process. It follows the programs
// that a launcher starts, so that each gets what `run` would have given it.
//
// These functions are called after fork and vfork, so nothing in this library allocates or locks.
// It is loaded into every child, so it needs only the C library.
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shim/guard/exec/own_place.h"
#include "shim/guard/exec/room.h"
#include "shim/guard/exec/variables.h"

namespace cudnn_shim::preload {
namespace {

// The headers of old systems lack it.
constexpr long kExecveatCall = 322;

struct NextFunctions {
  decltype(&::execve) execve;
  decltype(&::execvpe) execvpe;
  decltype(&::fexecve) fexecve;
  int (*execveat)(int, const char*, char* const*, char* const*, int);
  decltype(&::system) system;
  decltype(&::popen) popen;
  decltype(&::posix_spawn) posix_spawn;
  decltype(&::posix_spawnp) posix_spawnp;
};

// Another library may hook them too. dlsym may be hooked, and would then take the hook for the
// caller.
const NextFunctions& next() {
  static constinit NextFunctions functions{};
  if (functions.posix_spawnp != nullptr) return functions;
  const auto real = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  const auto look_up = [real]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(real(RTLD_NEXT, name));
  };
  look_up(functions.execveat, "execveat");
  look_up(functions.execve, "execve");
  look_up(functions.execvpe, "execvpe");
  look_up(functions.fexecve, "fexecve");
  look_up(functions.system, "system");
  look_up(functions.popen, "popen");
  look_up(functions.posix_spawn, "posix_spawn");
  look_up(functions.posix_spawnp, "posix_spawnp");
  return functions;
}

// The loader's lock may be taken for good in a forked child.
[[gnu::constructor]] void look_up_early() { next(); }

// Where the C library will find the program.
const char* on_path(const char* name, char (&found)[PATH_MAX]) {
  if (std::strchr(name, '/') != nullptr) return name;
  const char* folders = std::getenv("PATH");
  const std::size_t name_size = std::strlen(name) + 1;
  for (folders = folders != nullptr ? folders : "/bin:/usr/bin";; ++folders) {
    const std::size_t length = std::strcspn(folders, ":");
    if (length + name_size < sizeof(found)) {
      std::memcpy(found, folders, length);
      found[length] = '/';
      std::memcpy(&found[length > 0 ? length + 1 : 0], name, name_size);
      if (access(found, X_OK) == 0) return found;
    }
    folders += length;
    if (*folders == '\0') return "";
  }
}

// `refused` is the result for a program that must not start.
template <class Start>
int start(const char* path, char* const* arguments, char* const* variables, int refused,
          Start with) {
  auto unless_refused = [&](char* const* chosen) {
    if (chosen != nullptr) return with(chosen);
    errno = EPERM;
    return refused;
  };
  const auto call = [](void* context, char* const* chosen) {
    return (*static_cast<decltype(unless_refused)*>(context))(chosen);
  };
  return start_child(path, arguments, variables, {call, &unless_refused});
}

char* append_quoted(char* end, const char* text) {
  *end++ = '\'';
  for (; *text != '\0'; ++text) {
    *end++ = *text;
    if (*text == '\'') end = stpcpy(end, "\\''");
  }
  return stpcpy(end, "'");
}

// The C library starts the shell past our hooks. If the program has taken us out of its variables,
// that shell starts another, which has us.
template <class Run>
void in_guarded_shell(const char* command, Run run) {
  if (command == nullptr || are_guarded(environ)) return run(command);
  with_room(4 * (std::strlen(command) + std::strlen(own_path())) + 128, [&](void* room) {
    char* end = append_quoted(stpcpy(static_cast<char*>(room), "LD_PRELOAD="), own_path());
    append_quoted(stpcpy(end, "\"${LD_PRELOAD:+:$LD_PRELOAD}\" exec /bin/sh -c "), command);
    run(static_cast<char*>(room));
    return 0;
  });
}

enum class Variables { kOwn, kLast };

int exec_listed(decltype(&::execve) exec, const char* file, const char* first, va_list more,
                Variables source) {
  std::size_t count = 1;
  va_list counting;
  va_copy(counting, more);
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) arguments[i] = va_arg(more, char*);
  return exec(file, arguments, source == Variables::kLast ? va_arg(more, char* const*) : environ);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, char* const* arguments, char* const* variables) noexcept {
  return start(path, arguments, variables, -1,
               [&](char* const* chosen) { return next().execve(path, arguments, chosen); });
}

int execvpe(const char* name, char* const* arguments, char* const* variables) noexcept {
  char path[PATH_MAX];
  const char* found = on_path(name, path);
  return start(found, arguments, variables, -1, [&](char* const* chosen) {
    // A library that hooks exec may know only this one.
    next().execve(found, arguments, chosen);
    return next().execvpe(name, arguments, chosen);
  });
}

int fexecve(int file, char* const* arguments, char* const* variables) noexcept {
  return start("", arguments, variables, -1,
               [&](char* const* chosen) { return next().fexecve(file, arguments, chosen); });
}

int execveat(int folder, const char* path, char* const* arguments, char* const* variables,
             int flags) noexcept {
  return start(*path == '/' ? path : "", arguments, variables, -1, [&](char* const* chosen) {
    return next().execveat != nullptr
               ? next().execveat(folder, path, arguments, chosen, flags)
               : static_cast<int>(syscall(kExecveatCall, folder, path, arguments, chosen, flags));
  });
}

int system(const char* command) {
  int status = -1;
  in_guarded_shell(command, [&status](const char* line) { status = next().system(line); });
  return status;
}

FILE* popen(const char* command, const char* mode) {
  FILE* stream = nullptr;
  in_guarded_shell(command, [&](const char* line) { stream = next().popen(line, mode); });
  return stream;
}

int execv(const char* path, char* const* arguments) noexcept {
  return execve(path, arguments, environ);
}

int execvp(const char* name, char* const* arguments) noexcept {
  return execvpe(name, arguments, environ);
}

int execl(const char* path, const char* first, ...) noexcept {
  va_list more;
  va_start(more, first);
  const int result = exec_listed(execve, path, first, more, Variables::kOwn);
  va_end(more);
  return result;
}

int execlp(const char* name, const char* first, ...) noexcept {
  va_list more;
  va_start(more, first);
  const int result = exec_listed(execvpe, name, first, more, Variables::kOwn);
  va_end(more);
  return result;
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list more;
  va_start(more, first);
  const int result = exec_listed(execve, path, first, more, Variables::kLast);
  va_end(more);
  return result;
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* arguments,
                char* const* variables) {
  return start(path, arguments, variables, EPERM, [&](char* const* chosen) {
    return next().posix_spawn(child, path, actions, attributes, arguments, chosen);
  });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const* arguments,
                 char* const* variables) {
  char path[PATH_MAX];
  return start(on_path(name, path), arguments, variables, EPERM, [&](char* const* chosen) {
    return next().posix_spawnp(child, name, actions, attributes, arguments, chosen);
  });
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace cudnn_shim::preload
