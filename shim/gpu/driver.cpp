#include "shim/gpu/driver.h"

#include "capability/search/loading.h"
#include "support/once.h"

namespace cudnn_shim {
namespace {

constinit Once<const Driver> the_driver;

}  // namespace

DriverError::DriverError(int driver_result)
    : Failure(driver_result == driver_result::kOutOfMemory ? Fault::kOutOfMemory
                                                           : Fault::kGpuFailed),
      result(driver_result) {}

const Driver& loaded_driver() { return *the_driver.peek(); }

const Driver& bare_driver() {
  return the_driver.get([] {
    void* library = load_driver();
    require(library != nullptr, Fault::kNotInitialized);
    const Driver found(library);
    dlerror();  // the host must not read our failed look-ups as its own
    return found;
  });
}

Context current_context() {
  Context context = nullptr;
  const int result = bare_driver().cuCtxGetCurrent(&context);
  if (result != driver_result::kNotInitialized) check_driver(result);
  return context;
}

Context primary_context(int device) {
  Context context = nullptr;
  check_driver(bare_driver().cuInit(0));
  check_driver(loaded_driver().cuDevicePrimaryCtxRetain(&context, device));
  return context;
}

const Driver& driver_with_context() {
  // A new thread has no context until the CUDA runtime gives it that of device 0. Do the same.
  if (current_context() == nullptr)
    check_driver(loaded_driver().cuCtxSetCurrent(primary_context(0)));
  return loaded_driver();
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
  return reinterpret_cast<std::uintptr_t>(current_context());
}

void at_end_of_context(void* key, void (*action)(Context, void*, void*)) {
  void* const* table = nullptr;
  if (loaded_driver().cuGetExportTable(&table, ContextStorage::kIdentifier) ==
      driver_result::kSuccess)
    reinterpret_cast<const ContextStorage*>(table)->put(nullptr, key, key, action);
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
