#include "shim/mask/queries.h"

#include <algorithm>
#include <cstring>

#include "capability/elf/elf_file.h"
#include "capability/search/python_package.h"
#include "shim/driver/definitions.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::preload {
namespace {

constexpr HookRow kCapabilityRows[] = {
    {"cuDeviceGetAttribute", LibraryHook<get_attribute>::around},
    {"cudaDeviceGetAttribute", LibraryHook<get_attribute>::around},
    {"cuDeviceComputeCapability", Hook<get_capability>::around},
    {"cudaGetDeviceProperties", LibraryHook<get_properties>::around},
};

bool links_into(const Path& file, const Path& package, const Process& process) {
  const std::vector<std::string> needed = linkage_or_nothing(file).needed;
  return std::any_of(needed.begin(), needed.end(), [&](const std::string& soname) {
    return package_around(process.loaded_as(soname)) == package;
  });
}

}  // namespace

bool must_see_truth(const Path& caller) {
  return is_nvidia_library(caller.filename().string()) || is_shim(caller);
}

// Only separate Python packages, such as two frameworks, are known to keep what they learn to
// themselves.
bool may_share_answers(const Path& a, const Path& b, const Process& process) {
  const Path of_a = package_around(a);
  const Path of_b = package_around(b);
  return of_a.empty() || of_b.empty() || of_a == of_b || links_into(a, of_b, process) ||
         links_into(b, of_a, process);
}

std::span<const HookRow> capability_rows() { return kCapabilityRows; }

void* masking_hook_for(const LookUp& look_up) {
  const HookRow* row = row_for(look_up.name, kCapabilityRows);
  const bool is_masked = row != nullptr && look_up.original != nullptr &&
                         !is_ours(look_up.original) &&
                         !must_see_truth(file_containing(look_up.caller));
  return is_masked ? row->around(look_up.original) : nullptr;
}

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

}  // namespace cudnn_shim::preload
