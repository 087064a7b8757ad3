// libpreload-mask.so wraps the calls that tell the compute capability. A program reaches them by
// linking or through the interposer; a static CUDA runtime does the second.
#include <cstring>

#include "shim/driver/definitions.h"
#include "shim/driver/hook.h"
#include "shim/driver/interposer.h"
#include "shim/mask/mask.h"

namespace cudnn_shim::preload {
namespace {

// The driver and the runtime number these attributes alike.
int get_attribute(Original<int*, int, int> original, int* value, int attribute, int device) {
  using namespace device_attribute;
  const int result = original(value, attribute, device);
  Version truth;
  if (result == 0 && (attribute == kCapabilityMajor || attribute == kCapabilityMinor) &&
      original(&truth.major, kCapabilityMajor, device) == 0 &&
      original(&truth.minor, kCapabilityMinor, device) == 0) {
    const Version shown = capability_shown_to(original.caller, truth);
    *value = attribute == kCapabilityMajor ? shown.major : shown.minor;
  }
  return result;
}

int get_capability(Original<int*, int*, int> original, int* major, int* minor, int device) {
  const int result = original(major, minor, device);
  if (result != 0) return result;
  const Version shown = capability_shown_to(original.caller, {*major, *minor});
  *major = shown.major;
  *minor = shown.minor;
  return 0;
}

// The capability is at byte 328 before CUDA 10 and at 360 since. In the later layout, byte 328
// holds the height of a block, which is far above any capability.
int get_properties(Original<char*, int> original, char* properties, int device) {
  const int result = original(properties, device);
  if (result != 0) return result;
  std::array<int, 2> numbers{};
  std::memcpy(numbers.data(), properties + 328, sizeof(numbers));
  char* const place = properties + (numbers[0] < 512 ? 328 : 360);
  std::memcpy(numbers.data(), place, sizeof(numbers));
  const Version shown = capability_shown_to(original.caller, {numbers[0], numbers[1]});
  numbers = {shown.major, shown.minor};
  std::memcpy(place, numbers.data(), sizeof(numbers));
  return 0;
}

constexpr HookRow kRows[] = {
    {"cuDeviceGetAttribute", LibraryHook<get_attribute>::around},
    {"cudaDeviceGetAttribute", LibraryHook<get_attribute>::around},
    {"cuDeviceComputeCapability", Hook<get_capability>::around},
    {"cudaGetDeviceProperties", LibraryHook<get_properties>::around},
};

template <auto Handler, class... Arguments>
int call_linked(const char* name, const void* caller, Arguments... arguments) {
  return LibraryHook<Handler>::call(linked_definition(name, caller), caller, arguments...);
}

}  // namespace

extern "C" void* cudnn_shim_hook_for_mask(const LookUp& look_up) noexcept {
  const HookRow* row = row_for(look_up.name, kRows);
  void* hook = nullptr;
  try {
    if (row != nullptr && look_up.original != nullptr && !is_ours(look_up.original) &&
        !must_see_truth(file_containing(look_up.caller)))
      hook = row->around(look_up.original);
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
