// A libcuda.so.1 whose device memory is host memory. The environment describes the machine:
//   FAKE_CUDA_GPUS       capabilities such as "6.1,9.0"; "none" for no GPU (default "9.0")
//   FAKE_CUDA_NAME       what the GPUs are called
//   FAKE_CUDA_VERSION    what cuDriverGetVersion gives (default 13000)
//   FAKE_CUDA_INIT       what cuInit returns (default 0)
//   FAKE_CUDA_NO_POOLS   if set, stream-ordered allocation is not supported
//   FAKE_CUDA_DETAILED   if set, attributes differ, pointers are checked, and calls leave notes
#include "symbols/driver.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/text.h"
#include "symbols/version.h"
#include "tests/fakes/driver_details.h"

namespace cudnn_shim {
namespace {

constexpr int kInvalidDevice = 101;
constexpr int kInvalidContext = 201;
constexpr int kLaunchFailed = 719;
std::atomic<bool> initialized;
std::atomic<int> live_allocations;
std::atomic<int> pools;
thread_local Context current_context;
bool (*should_fail)();

bool fails() { return should_fail != nullptr && should_fail(); }

const char* variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

int number(const char* name, const char* otherwise) {
  return static_cast<int>(std::strtol(variable(name, otherwise), nullptr, 10));
}

std::vector<Version> gpus() {
  std::vector<Version> capabilities;
  for (const std::string& text : split(variable("FAKE_CUDA_GPUS", "9.0"), ",")) {
    if (const auto capability = Version::parse(text)) capabilities.push_back(*capability);
  }
  return capabilities;
}

// The first seven are the largest block and grid.
int other_attribute(int attribute) {
  if (attribute <= 7) return fake::is_detailed() && attribute > 2 ? 1000 + attribute : 1024;
  if (!fake::is_detailed()) return 0;
  switch (attribute) {
    case 14: return fake::kTextureAlignment;
    case 20: return 0;  // any process may use the GPU
    case 51: return fake::kTextureAlignment / 16;
    default: return 1000 + attribute;
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

#define DECLARE(name, ...) int name(__VA_ARGS__);
CUDA_DRIVER_FUNCTIONS(DECLARE)

bool fake_cuda_initialized() { return initialized; }
int fake_cuda_live_allocations() { return live_allocations; }
int fake_cuda_pools() { return pools; }

// Asked at each call that takes memory or touches a stream.
void fake_cuda_fail_when(bool (*condition)()) { should_fail = condition; }

int cuInit(unsigned /*flags*/) {
  const int result = gpus().empty() ? driver_result::kNoDevice : number("FAKE_CUDA_INIT", "0");
  initialized = result == 0;
  return result;
}

int cuDriverGetVersion(int* version) {
  *version = number("FAKE_CUDA_VERSION", "13000");
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return initialized ? 0 : driver_result::kNotInitialized;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return static_cast<size_t>(ordinal) < gpus().size() ? 0 : kInvalidDevice;
}

int cuDeviceGetName(char* name, int length, int /*device*/) {
  std::snprintf(name, static_cast<size_t>(length), "%s",
                variable("FAKE_CUDA_NAME", "the CPU (simulated GPU)"));
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (static_cast<size_t>(device) >= gpus().size()) return kInvalidDevice;
  const Version capability = gpus().at(static_cast<size_t>(device));
  switch (attribute) {
    case device_attribute::kMultiprocessors: *value = 100; break;
    case device_attribute::kClockKhz: *value = 1'500'000; break;
    case device_attribute::kCapabilityMajor: *value = capability.major; break;
    case device_attribute::kCapabilityMinor: *value = capability.minor; break;
    default: *value = other_attribute(attribute);
  }
  return 0;
}

int cuDeviceGetUuid(char* identifier, int device) {
  std::memset(identifier, device + 1, 16);
  return 0;
}

int cuDeviceComputeCapability(int* major, int* minor, int device) {
  const Version capability = gpus().at(static_cast<size_t>(device));
  *major = capability.major;
  *minor = capability.minor;
  return 0;
}

int cuGetProcAddress_v2(const char* name, void** function, int /*version*/, std::uint64_t /*flags*/,
                        void* /*outcome*/) {
  *function = dlsym(dlopen(kDriverSoname, RTLD_NOW), name);
  return *function != nullptr ? 0 : driver_result::kNotSupported;
}

int cuDevicePrimaryCtxRetain(Context* context, int device) {
  *context = reinterpret_cast<Context>(static_cast<std::intptr_t>(device) + 1);
  return 0;
}

int cuCtxGetCurrent(Context* context) {
  *context = current_context;
  return 0;
}

int cuCtxSetCurrent(Context context) {
  current_context = context;
  return 0;
}

// The last byte of a context's handle tells its device.
int cuCtxGetDevice(int* device) {
  *device = static_cast<int>(reinterpret_cast<std::intptr_t>(current_context) % 256 - 1);
  return current_context != nullptr ? 0 : kInvalidContext;
}

int cuStreamCreateWithPriority(Stream* stream, unsigned flags, int priority) {
  const int result = cuMemAlloc_v2(reinterpret_cast<void**>(stream), sizeof(fake::StreamSettings));
  if (result == 0) *reinterpret_cast<fake::StreamSettings*>(*stream) = {flags, priority};
  return result;
}
int cuStreamCreate(Stream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}
int cuStreamDestroy_v2(Stream stream) { return cuMemFree_v2(stream); }

int cuStreamSynchronize(Stream /*stream*/) { return fails() ? kLaunchFailed : 0; }

int cuStreamIsCapturing(Stream stream, int* status) {
  *status = 0;
  return cuStreamSynchronize(stream);
}

// An event counts as an allocation, and everything takes a millisecond.
int cuEventCreate(void** event, unsigned /*flags*/) { return cuMemAlloc_v2(event, 1); }
int cuEventDestroy_v2(void* event) { return cuMemFree_v2(event); }
int cuEventRecord(void* event, Stream stream) {
  return event != nullptr ? cuStreamSynchronize(stream) : kLaunchFailed;
}
int cuEventSynchronize(void* event) { return cuEventRecord(event, nullptr); }

int cuEventElapsedTime(float* milliseconds, void* /*start*/, void* end) {
  *milliseconds = 1;
  return cuEventSynchronize(end);
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  *bytes = size_t{1} << 30U;
  return 0;
}

int cuMemPoolCreate(void** pool, const void* /*properties*/) {
  *pool = &pools;
  ++pools;
  if (std::getenv("FAKE_CUDA_NO_POOLS") != nullptr) return driver_result::kNotSupported;
  return fails() ? driver_result::kOutOfMemory : 0;
}

int cuMemAllocFromPoolAsync(void** address, size_t bytes, void* /*pool*/, Stream /*stream*/) {
  return cuMemAlloc_v2(address, bytes);
}

int cuMemAlloc_v2(void** address, size_t bytes) {
  *address = fails() ? nullptr : fake::allocate(bytes, fake::MemoryKind::kDevice);
  if (*address == nullptr) return driver_result::kOutOfMemory;
  std::memset(*address, 0xFF, bytes);  // NaN, so that reading before writing shows
  ++live_allocations;
  return 0;
}

int cuMemFree_v2(void* address) {
  if (address == nullptr) return 0;
  if (!fake::release(address, fake::MemoryKind::kDevice)) return fake::kInvalidValue;
  --live_allocations;
  return 0;
}

int cuMemAllocAsync(void** address, size_t bytes, Stream /*stream*/) {
  return std::getenv("FAKE_CUDA_NO_POOLS") != nullptr ? driver_result::kNotSupported
                                                      : cuMemAlloc_v2(address, bytes);
}

int cuMemFreeAsync(void* address, Stream /*stream*/) { return cuMemFree_v2(address); }

int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
  std::memmove(to, from, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream stream) {
  fake::note_queued(stream);
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream stream) {
  fake::note_queued(stream);
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuMemsetD32Async(void* address, unsigned value, size_t count, Stream /*stream*/) {
  if (fails()) return kLaunchFailed;
  std::fill_n(static_cast<unsigned*>(address), count, value);
  return 0;
}
}
#pragma GCC visibility pop

}  // namespace cudnn_shim
