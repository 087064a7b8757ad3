// A plug-in whose constructor calls cuDNN, and so does that while it holds the loader's lock.
#include <dlfcn.h>

extern "C" int cudnnCreateTensorDescriptor(void** descriptor);

extern "C" [[gnu::visibility("default")]] int constructor_status;
int constructor_status = [] {
  // The test starts another thread's first call here.
  reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "plugin_is_loading"))();
  void* descriptor = nullptr;
  return cudnnCreateTensorDescriptor(&descriptor);
}();
