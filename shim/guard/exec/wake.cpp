// A process that was started past the exec hook, or as a plain program, has only this library.
#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shim/guard/exec/own_place.h"
#include "shim/guard/start_hook.h"
#include "symbols/own_files.h"

namespace cudnn_shim::preload {

void wake_guard(const char* path) {
  const char* const hooks[][2] = {{kJitLibrary, "cudnn_shim_check_kernels"},
                                  {kOpenLibrary, "cudnn_shim_check_libraries"}};
  for (const auto& [library, check] : hooks) {
    if (dlsym(RTLD_DEFAULT, check) != nullptr) continue;
    char file[PATH_MAX];
    std::snprintf(file, sizeof(file), "%.*s%s", static_cast<int>(own_folder().size()),
                  own_folder().data(), library);
    if (dlopen(file, RTLD_NOW | RTLD_GLOBAL) != nullptr) continue;
    std::fprintf(stderr,
                 "cudnn-shim: error: %s cannot be judged for this GPU: %s. Keep the files of "
                 "lib/cudnn-shim together\n",
                 path, dlerror());
    const char* unfit = std::getenv("CUDNN_SHIM_UNFIT");
    if (unfit == nullptr || std::strcmp(unfit, "allow") != 0) std::abort();
  }
}

}  // namespace cudnn_shim::preload
