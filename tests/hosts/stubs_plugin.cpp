// Like TensorFlow, it exports cuDNN's names itself, as stubs that put the library's name together
// and look the functions up.
#include <dlfcn.h>

#include <string>

namespace {

int forward(const char* name) {
  void* library =
      dlopen((std::string("lib") + "cudnn" + ".so." + std::to_string(8)).c_str(), RTLD_NOW);
  return reinterpret_cast<int (*)()>(dlsym(library, name))();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
int cudnnCreate() { return forward("cudnnCreate"); }
int cudnnOpsInferVersionCheck() { return forward("cudnnOpsInferVersionCheck"); }
}
#pragma GCC visibility pop
