// Hands a start of nvcc or ptxas to shimcheck. It happens in the compiler's own process, so it does
// not matter how that was started.
#include <alloca.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shim/guard/children.h"
#include "shim/guard/exec/own_place.h"

namespace cudnn_shim::preload {
namespace {

bool is_compiler(const char* path) {
  const char* slash = std::strrchr(path, '/');
  const char* name = slash != nullptr ? slash + 1 : path;
  return std::strcmp(name, "nvcc") == 0 || std::strcmp(name, "ptxas") == 0;
}

bool may_name_a_target(const char* word) {
  return std::strstr(word, "sm_") != nullptr || std::strstr(word, "compute_") != nullptr ||
         std::strstr(word, "native") != nullptr;
}

[[gnu::constructor]] void hand_over_compiler(int count, char** arguments, char** variables) {
  if (count < 2 || !is_compiler(arguments[0]) ||
      std::none_of(arguments + 1, arguments + count, may_name_a_target))
    return;
  const auto* file = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const char* done = std::getenv(kCompilingVariable);
  if (done != nullptr && (std::strcmp(done, file) == 0 || std::strcmp(done, kAllCompilers) == 0))
    return;
  char helper[PATH_MAX];
  std::snprintf(helper, sizeof(helper), "%.*s%s", static_cast<int>(own_folder().size()),
                own_folder().data(), kWayToShimcheck.data());
  auto** words = static_cast<const char**>(alloca((count + 4) * sizeof(char*)));
  words[0] = helper;
  words[1] = kCompileCommand;
  words[2] = file;
  std::copy_n(arguments, count + 1, &words[3]);
  // Past our own hook. If it fails, the compiler runs as it was asked to.
  syscall(SYS_execve, helper, words, variables);
}

}  // namespace
}  // namespace cudnn_shim::preload
