// libpreload-mask.so wraps the calls that tell the compute capability. A program reaches them by
// linking or through the interposer; a static CUDA runtime does the second.
#include "shim/driver/definitions.h"
#include "shim/mask/queries.h"

namespace cudnn_shim::preload {
namespace {

template <auto Handler, class... Arguments>
int call_linked(const char* name, const void* caller, Arguments... arguments) {
  return LibraryHook<Handler>::call(linked_definition(name, caller), caller, arguments...);
}

}  // namespace

extern "C" void* cudnn_shim_hook_for_mask(const LookUp& look_up) noexcept {
  void* hook = nullptr;
  try {
    hook = masking_hook_for(look_up);
  } catch (const std::exception&) {
    // Out of memory: the truth is the safe answer.
  }
  return hook != nullptr ? hook : look_up.original;
}

#pragma GCC visibility push(default)
extern "C" {

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return call_linked<get_attribute>(__func__, __builtin_return_address(0), value, attribute,
                                    device);
}

int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  return call_linked<get_attribute>(__func__, __builtin_return_address(0), value, attribute,
                                    device);
}

int cuDeviceComputeCapability(int* major, int* minor, int device) {
  return call_linked<get_capability>(__func__, __builtin_return_address(0), major, minor, device);
}

int cudaGetDeviceProperties(char* properties, int device) {
  return call_linked<get_properties>(__func__, __builtin_return_address(0), properties, device);
}

int cudaGetDeviceProperties_v2(char* properties, int device) {
  return call_linked<get_properties>(__func__, __builtin_return_address(0), properties, device);
}
}
#pragma GCC visibility pop

}  // namespace cudnn_shim::preload
