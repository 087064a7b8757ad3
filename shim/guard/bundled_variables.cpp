// libpreload-variables.so gives a bundled program the variables that `run` would have. They are in
// the file `variables` beside it, a line each. One that the user has set is kept.
#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

[[gnu::constructor]] void set_variables() {
  Dl_info info{};
  char line[PATH_MAX];
  if (dladdr(reinterpret_cast<void*>(&set_variables), &info) == 0) return;
  const auto folder = static_cast<int>(std::strrchr(info.dli_fname, '/') - info.dli_fname);
  std::snprintf(line, sizeof(line), "%.*s/variables", folder, info.dli_fname);
  std::FILE* file = std::fopen(line, "re");
  if (file == nullptr) return;
  while (std::fgets(line, sizeof(line), file) != nullptr) {
    line[std::strcspn(line, "\n")] = '\0';
    char* equals = std::strchr(line, '=');
    if (equals == nullptr) continue;
    *equals = '\0';
    setenv(line, equals + 1, 0);
  }
  std::fclose(file);
}

}  // namespace
