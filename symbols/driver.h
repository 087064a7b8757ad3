// The part of the CUDA Driver API that this project calls. It is always reached by dlopen.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

namespace cudnn_shim {

using std::int64_t;
using std::size_t;
using std::uint64_t;

using Stream = struct StreamObject*;
using Context = struct ContextObject*;

inline constexpr const char* kDriverSoname = "libcuda.so.1";

namespace driver_result {
enum : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidImage = 200,
  kNoCodeForGpu = 209,
  kInvalidPtx = 218,
  kNoCompiler = 221,
  kCompilerIsOff = 223,
  kLinkFailed = 303,
  kNotFound = 500,
  kNotSupported = 801,
  kDriverMismatch = 803,
  kCompatibilityNotSupported = 804,
};
}

namespace device_attribute {
enum : int { kClockKhz = 13, kMultiprocessors = 16, kCapabilityMajor = 75, kCapabilityMinor = 76 };
}

// Values that live and die with a context. A null context is the current one. NVIDIA does not
// document this table, but every CUDA runtime keeps its own state by it.
struct ContextStorage {
  static constexpr unsigned char kIdentifier[16] = {0xC6, 0x93, 0x33, 0x6E, 0x11, 0x21, 0xDF, 0x11,
                                                    0xA8, 0xC3, 0x68, 0xF3, 0x55, 0xD8, 0x95, 0x93};

  int (*put)(Context context, void* key, void* value, void (*on_end)(Context, void*, void* value));
  int (*remove)(Context context, void* key);
  int (*get)(void** value, Context context, void* key);
};

// A device address is a 64-bit integer to the driver and a pointer to cuDNN. Both travel alike.
#define CUDA_DRIVER_FUNCTIONS(X)                                                                   \
  X(cuInit, unsigned flags)                                                                        \
  X(cuDriverGetVersion, int* version)                                                              \
  X(cuDeviceGetCount, int* count)                                                                  \
  X(cuDeviceGet, int* device, int ordinal)                                                         \
  X(cuDeviceGetName, char* name, int length, int device)                                           \
  X(cuDeviceGetAttribute, int* value, int attribute, int device)                                   \
  X(cuDevicePrimaryCtxRetain, Context* context, int device)                                        \
  X(cuCtxGetCurrent, Context* context)                                                             \
  X(cuCtxSetCurrent, Context context)                                                              \
  X(cuCtxGetDevice, int* device)                                                                   \
  X(cuModuleLoadData, void** module, const void* image)                                            \
  X(cuModuleLoadDataEx, void** module, const void* image, unsigned count, int* options,            \
    void** values)                                                                                 \
  X(cuGetExportTable, void* const** table, const unsigned char* identifier)                        \
  X(cuModuleGetFunction, void** function, void* module, const char* name)                          \
  X(cuModuleGetGlobal_v2, void** address, std::size_t* bytes, void* module, const char* name)      \
  X(cuLibraryLoadData, void** library, const void* code, void* jit_options, void* jit_values,      \
    unsigned jit_count, void* options, void* values, unsigned count)                               \
  X(cuLibraryGetKernel, void** kernel, void* library, const char* name)                            \
  X(cuFuncGetAttribute, int* value, int attribute, void* function)                                 \
  X(cuFuncGetParamInfo, void* function, std::size_t index, std::size_t* offset, std::size_t* size) \
  X(cuFuncSetCacheConfig, void* function, int setting)                                             \
  X(cuFuncSetAttribute, void* function, int attribute, int value)                                  \
  X(cuMemcpyDtoHAsync_v2, void* to, const void* from, std::size_t bytes, Stream stream)            \
  X(cuPointerGetAttributes, unsigned count, int* attributes, void** values, const void* address)   \
  X(cuCtxGetId, Context context, uint64_t* id)                                                     \
  X(cuLaunchKernel, void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,             \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream,    \
    void** arguments, void** extra)                                                                \
  X(cuCtxPushCurrent_v2, Context context)                                                          \
  X(cuCtxPopCurrent_v2, Context* context)                                                          \
  X(cuStreamCreate, Stream* stream, unsigned flags)                                                \
  X(cuStreamDestroy_v2, Stream stream)                                                             \
  X(cuMemcpyHtoDAsync_v2, void* to, const void* from, std::size_t bytes, Stream stream)            \
  X(cuMemcpyDtoDAsync_v2, void* to, const void* from, std::size_t bytes, Stream stream)            \
  X(cuMemsetD8Async, void* address, unsigned char value, std::size_t count, Stream stream)         \
  X(cuLinkCreate_v2, unsigned count, int* options, void** values, void** link)                     \
  X(cuLinkAddData_v2, void* link, int kind, const void* data, std::size_t bytes, const char* name, \
    unsigned count, int* options, void** values)                                                   \
  X(cuLinkComplete, void* link, char** cubin, std::size_t* bytes)                                  \
  X(cuLinkDestroy, void* link)                                                                     \
  X(cuModuleUnload, void* module)                                                                  \
  X(cuDeviceTotalMem_v2, std::size_t* bytes, int device)                                           \
  X(cuEventCreate, void** event, unsigned flags)                                                   \
  X(cuEventDestroy_v2, void* event)                                                                \
  X(cuEventRecord, void* event, Stream stream)                                                     \
  X(cuEventSynchronize, void* event)                                                               \
  X(cuEventElapsedTime, float* milliseconds, void* start, void* end)                               \
  X(cuMemPoolCreate, void** pool, const void* properties)                                          \
  X(cuMemPoolDestroy, void* pool)                                                                  \
  X(cuMemPoolTrimTo, void* pool, std::size_t kept_bytes)                                           \
  X(cuMemPoolSetAttribute, void* pool, int attribute, void* value)                                 \
  X(cuMemAllocFromPoolAsync, void** address, std::size_t bytes, void* pool, Stream stream)         \
  X(cuStreamIsCapturing, Stream stream, int* status)                                               \
  X(cuThreadExchangeStreamCaptureMode, int* mode)                                                  \
  X(cuStreamSynchronize, Stream stream)                                                            \
  X(cuMemAlloc_v2, void** address, std::size_t bytes)                                              \
  X(cuMemFree_v2, void* address)                                                                   \
  X(cuMemAllocAsync, void** address, std::size_t bytes, Stream stream)                             \
  X(cuMemFreeAsync, void* address, Stream stream)                                                  \
  X(cuMemcpyHtoD_v2, void* to, const void* from, std::size_t bytes)                                \
  X(cuMemcpyDtoH_v2, void* to, const void* from, std::size_t bytes)                                \
  X(cuMemcpy, void* to, const void* from, std::size_t bytes)                                       \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuMemHostAlloc, void** address, std::size_t bytes, unsigned flags)                             \
  X(cuMemFreeHost, void* address)                                                                  \
  X(cuMemsetD32Async, void* address, unsigned value, std::size_t count, Stream stream)

struct Driver {
  // A function that this driver is too old to have answers kNotSupported.
  explicit Driver(void* library) {
#define CUDA_BIND(name, ...)                                       \
  if (void* address = dlsym(library, #name); address != nullptr) { \
    this->name = reinterpret_cast<int (*)(__VA_ARGS__)>(address);  \
  }
    CUDA_DRIVER_FUNCTIONS(CUDA_BIND)
#undef CUDA_BIND
  }

  template <class... Arguments>
  static int missing(Arguments... /*unused*/) {
    return driver_result::kNotSupported;
  }

#define CUDA_SLOT(name, ...) int (*name)(__VA_ARGS__) = missing;
  CUDA_DRIVER_FUNCTIONS(CUDA_SLOT)
#undef CUDA_SLOT
};

}  // namespace cudnn_shim
