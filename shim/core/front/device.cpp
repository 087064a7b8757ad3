#include "shim/core/front/device.h"

#include "shim/core/front/host.h"
#include "support/once.h"

namespace cudnn_shim {

void check_driver(int result) {
  if (result == driver_result::kSuccess) return;
  throw Failure(result == driver_result::kOutOfMemory ? Fault::kOutOfMemory : Fault::kGpuFailed);
}

namespace {

constinit Once<const Driver> the_driver;

}  // namespace

const Driver& loaded_driver() { return *the_driver.peek(); }

const Driver& driver_with_context() {
  const Driver& driver = the_driver.get([] {
    void* library = session().driver_library();
    require(library != nullptr, Fault::kNotInitialized);
    return Driver(library);
  });
  // A new thread has no context until the CUDA runtime gives it that of device 0. Do the same.
  Context context = nullptr;
  check_driver(driver.cuCtxGetCurrent(&context));
  if (context == nullptr) {
    check_driver(driver.cuDevicePrimaryCtxRetain(&context, 0));
    check_driver(driver.cuCtxSetCurrent(context));
  }
  return driver;
}

int current_device() {
  int device = 0;
  const Driver* driver = the_driver.peek();
  if (driver == nullptr || driver->cuCtxGetDevice(&device) != driver_result::kSuccess)
    check_driver(driver_with_context().cuCtxGetDevice(&device));
  return device;
}

uint64_t current_context_id() {
  uint64_t id = 0;
  if (loaded_driver().cuCtxGetId(nullptr, &id) == driver_result::kSuccess) return id;
  Context context = nullptr;
  check_driver(loaded_driver().cuCtxGetCurrent(&context));
  return reinterpret_cast<std::uintptr_t>(context);
}

// NVIDIA does not document this table, but every CUDA runtime keeps its own state by it.
void at_end_of_context(void* key, void (*action)(Context, void*, void*)) {
  constexpr unsigned char kStorage[16] = {0xC6, 0x93, 0x33, 0x6E, 0x11, 0x21, 0xDF, 0x11,
                                          0xA8, 0xC3, 0x68, 0xF3, 0x55, 0xD8, 0x95, 0x93};
  void* const* table = nullptr;
  if (loaded_driver().cuGetExportTable(&table, kStorage) == driver_result::kSuccess)
    reinterpret_cast<int (*)(Context, void*, void*, decltype(action))>(table[0])(nullptr, key, key,
                                                                                 action);
}

MemoryType memory_type_of(const void* address) {
  int attribute = 2;  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
  MemoryType type{};
  void* answer = &type;
  check_driver(driver_with_context().cuPointerGetAttributes(1, &attribute, &answer, address));
  return type;
}

// The default stream gives an error while any other is being captured.
bool is_capturing(Stream stream) {
  int status = 0;
  return driver_with_context().cuStreamIsCapturing(stream, &status) != driver_result::kSuccess ||
         status != 0;
}

Version current_capability() {
  const Driver& driver = driver_with_context();
  const int device = current_device();
  Version capability;
  check_driver(
      driver.cuDeviceGetAttribute(&capability.major, device_attribute::kCapabilityMajor, device));
  check_driver(
      driver.cuDeviceGetAttribute(&capability.minor, device_attribute::kCapabilityMinor, device));
  return capability;
}

void wait_for_stream(Stream stream) {
  check_driver(driver_with_context().cuStreamSynchronize(stream));
}

StreamScratch::StreamScratch(Stream stream, size_t bytes)
    : driver_(driver_with_context()), stream_(stream) {
  int result = driver_.cuMemAllocAsync(&memory_, bytes, stream_);
  if (result == driver_result::kNotSupported) {
    in_stream_order_ = false;
    result = driver_.cuMemAlloc_v2(&memory_, bytes);
  }
  check_driver(result);
}

StreamScratch::~StreamScratch() {
  if (in_stream_order_) {
    driver_.cuMemFreeAsync(memory_, stream_);
  } else {
    driver_.cuStreamSynchronize(stream_);
    driver_.cuMemFree_v2(memory_);
  }
}

void StreamScratch::fill_words(size_t first, size_t count, unsigned value) const {
  check_driver(driver_.cuMemsetD32Async(at(first * sizeof(value)), value, count, stream_));
}

}  // namespace cudnn_shim
