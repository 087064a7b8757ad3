// What a process may hold that tells which release of cuDNN its program was built for.
#pragma once

#include <dlfcn.h>

#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {

// A cuDNN 7 that only states its version, such as 7402.
inline Path make_old_cudnn(const Path& folder, int version) {
  return make_library(folder / "libcudnn.so.7",
                      concat("long cudnnGetVersion(void) { return ", version, "; }"), {"-O2"});
}

inline void load_mock(const Path& file) {
  ASSERT_NE(dlopen(file.c_str(), RTLD_LAZY), nullptr) << dlerror();
}

// A plug-in with that cuDNN beside it. The shim must be loaded already, to get its calls.
inline void load_plugin_bringing(const Path& folder, int version) {
  load_mock(make_module(folder / "plugin.so", "return cudnnGetVersion();",
                        {make_old_cudnn(folder / "libs", version), rpath_to("libs")}));
}

// From 1.4 on, PyTorch has a function that decides whether to use cuDNN's CTC.
inline void load_pytorch(const Path& file, bool is_adapted_to_76) {
  load_mock(make_library(
      file, concat("void _ZN2at6native15_cudnn_ctc_lossERKNS_6TensorE(void) {}\n",
                   is_adapted_to_76 ? "void _ZN2at6native19_use_cudnn_ctc_lossEv(void) {}" : "")));
}

}  // namespace cudnn_shim::test
