// libpreload-decoder.so keeps nvdisasm in memory. That opens its file once before its slow start,
// and once after it. The second time, it is held here, and forked for each client.
#include <dlfcn.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>

#include "capability/lifting/resident_decoder.h"

namespace cudnn_shim::resident_decoder {
namespace {

int listener_named(const char* name) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (!with_address(bind, listener, name) || listen(listener, SOMAXCONN) != 0) _exit(1);
  return listener;
}

// Returns in a child, which answers that client on its standard output.
int await_client(int listener) {
  for (pollfd waiting{listener, POLLIN, 0}; poll(&waiting, 1, kIdleSeconds * 1000) == 1;) {
    const int client = accept(listener, nullptr, nullptr);
    const pid_t child = leads_to_own_user(client) ? fork() : -1;
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      return dup2(client, STDOUT_FILENO);
    }
    if (int status = 0; child > 0 && waitpid(child, &status, 0) == child && status == 0)
      send(client, &kEndOfText, 1, MSG_NOSIGNAL);
    close(client);
  }
  _exit(0);
}

FILE* file_of(const char* bytes, size_t count) {
  FILE* file = fdopen(static_cast<int>(syscall(SYS_memfd_create, "words", 0)), "w+");
  if (file == nullptr || fwrite(bytes, 1, count, file) != count) _exit(1);
  return file;
}

FILE* words_from(int client) {
  char buffer[BUFSIZ];
  FILE* file = file_of("", 0);
  alarm(most_seconds_for(0));
  for (ssize_t count = 0; (count = read(client, buffer, sizeof(buffer))) != 0;) {
    if (count < 0 || fwrite(buffer, count, 1, file) != 1) _exit(1);
  }
  alarm(most_seconds_for(ftell(file)));
  return file;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] FILE* fopen(const char* name, const char* mode) {
  if (std::strncmp(name, kStartOfName, sizeof(kStartOfName) - 1) != 0)
    return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(name, mode);
  static constinit int listener = -1;
  constexpr char kAnyWord[16] = {};
  FILE* file =
      listener < 0 ? file_of(kAnyWord, sizeof(kAnyWord)) : words_from(await_client(listener));
  if (listener < 0) listener = listener_named(name);
  if (fseek(file, 0, SEEK_SET) != 0) _exit(1);
  return file;
}

}  // namespace cudnn_shim::resident_decoder
