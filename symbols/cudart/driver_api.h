// The part of the CUDA Driver API on which the runtime stands.
#pragma once

#include "symbols/cudart/types.h"

namespace cudnn_shim::cudart {

using Module = struct ModuleObject*;

enum class MemoryType : int { kNone, kHost, kDevice, kArray, kUnified };

struct ElementFormat {
  enum Type : int { kU8 = 1, kU16, kU32, kS8 = 8, kS16, kS32, kHalf = 16, kFloat = 32 };

  Type type;
  unsigned channels;

  bool operator==(const ElementFormat&) const = default;
};

struct DriverArray2d {
  size_t width, height;
  ElementFormat format;
};

struct DriverArray {
  Extent extent;
  ElementFormat format;
  unsigned flags;
};

struct DriverCopyEnd2d {
  size_t x_bytes, y;
  MemoryType type;
  void* host;
  void* device;
  Array array;
  size_t pitch;
};

struct DriverCopy2d {
  DriverCopyEnd2d from, to;
  size_t width_bytes, height;
};

struct DriverCopyEnd {
  size_t x_bytes, y, z, level;
  MemoryType type;
  void* host;
  void* device;
  Array array;
  Context context;  // only between peers
  size_t pitch, height;
};

struct DriverCopy {
  DriverCopyEnd from, to;
  Extent extent;  // with the width in bytes
};

struct DriverResource {
  ResourceKind kind;
  void* handle;
  ElementFormat format;
  size_t width, height, pitch;
  int reserved[22];
  unsigned flags;
};

namespace texture_flag {
enum : unsigned { kReadsIntegers = 1, kNormalizedCoordinates = 2, kSrgb = 16 };
}

struct DriverTexture {
  int address_modes[3];
  int filter;
  unsigned flags;
  MipmapSampling mipmaps;
  float border_color[4];
  int reserved[12];
};

struct DriverView {
  ResourceView view;
  unsigned reserved[16];
};

struct DriverLaunch {
  void* function;
  Dim3 grid, block;
  unsigned shared_bytes;
  Stream stream;
  void** arguments;
};

using DriverCallback = void (*)(Stream stream, int result, void* data);

// The second column ends the name of the twin for which the null stream is the thread's own.
// A device address is a 64-bit integer to the driver and a pointer here. Both travel alike.
// clang-format off
#define CUDART_DRIVER_FUNCTIONS(X) \
  X(cuInit, , unsigned flags) \
  X(cuDriverGetVersion, , int* version) \
  X(cuGetExportTable, , const void** table, const void* identifier) \
  X(cuProfilerStart, , void) \
  X(cuProfilerStop, , void) \
  X(cuDeviceGetCount, , int* count) \
  X(cuDeviceGetName, , char* name, int length, int device) \
  X(cuDeviceGetUuid, , void* identifier, int device) \
  X(cuDeviceTotalMem_v2, , size_t* bytes, int device) \
  X(cuDeviceGetAttribute, , int* value, int attribute, int device) \
  X(cuDeviceGetByPCIBusId, , int* device, const char* text) \
  X(cuDeviceGetPCIBusId, , char* text, int length, int device) \
  X(cuDeviceCanAccessPeer, , int* can, int device, int peer) \
  X(cuDeviceGetP2PAttribute, , int* value, int attribute, int from, int to) \
  X(cuDevicePrimaryCtxRetain, , Context* context, int device) \
  X(cuDevicePrimaryCtxRelease, , int device) \
  X(cuDevicePrimaryCtxReset, , int device) \
  X(cuDevicePrimaryCtxGetState, , int device, unsigned* flags, int* is_active) \
  X(cuDevicePrimaryCtxSetFlags, , int device, unsigned flags) \
  X(cuDevicePrimaryCtxSetFlags_v2, , int device, unsigned flags) \
  X(cuCtxGetCurrent, , Context* context) \
  X(cuCtxSetCurrent, , Context context) \
  X(cuCtxPushCurrent_v2, , Context context) \
  X(cuCtxPopCurrent_v2, , Context* context) \
  X(cuCtxGetDevice, , int* device) \
  X(cuCtxGetApiVersion, , Context context, unsigned* version) \
  X(cuCtxGetFlags, , unsigned* flags) \
  X(cuCtxSynchronize, , void) \
  X(cuCtxGetLimit, , size_t* value, int limit) \
  X(cuCtxSetLimit, , int limit, size_t value) \
  X(cuCtxGetCacheConfig, , int* preference) \
  X(cuCtxSetCacheConfig, , int preference) \
  X(cuCtxGetSharedMemConfig, , int* banks) \
  X(cuCtxSetSharedMemConfig, , int banks) \
  X(cuCtxGetStreamPriorityRange, , int* least, int* greatest) \
  X(cuCtxEnablePeerAccess, , Context peer, unsigned flags) \
  X(cuCtxDisablePeerAccess, , Context peer) \
  X(cuModuleUnload, , Module module) \
  X(cuModuleGetFunction, , void** function, Module module, const char* name) \
  X(cuModuleGetGlobal_v2, , void** address, size_t* bytes, Module module, const char* name) \
  X(cuModuleGetTexRef, , void** texture, Module module, const char* name) \
  X(cuModuleGetSurfRef, , void** surface, Module module, const char* name) \
  X(cuFuncGetAttribute, , int* value, int attribute, void* function) \
  X(cuFuncSetAttribute, , void* function, int attribute, int value) \
  X(cuFuncSetCacheConfig, , void* function, int preference) \
  X(cuFuncSetSharedMemConfig, , void* function, int banks) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, , int* blocks, void* function, \
    int threads, size_t shared_bytes, unsigned flags) \
  X(cuLaunchKernel, _ptsz, void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, \
    void** arguments, void** extra) \
  X(cuLaunchCooperativeKernel, _ptsz, void* function, unsigned grid_x, unsigned grid_y, \
    unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, \
    Stream stream, void** arguments) \
  X(cuLaunchCooperativeKernelMultiDevice, , DriverLaunch* launches, unsigned count, \
    unsigned flags) \
  X(cuLaunchHostFunc, _ptsz, Stream stream, HostFunction function, void* data) \
  X(cuMemGetInfo_v2, , size_t* free, size_t* total) \
  X(cuMemAlloc_v2, , void** address, size_t bytes) \
  X(cuMemAllocPitch_v2, , void** address, size_t* pitch, size_t width, size_t height, \
    unsigned element_bytes) \
  X(cuMemAllocManaged, , void** address, size_t bytes, unsigned flags) \
  X(cuMemFree_v2, , void* address) \
  X(cuMemGetAddressRange_v2, , void** start, size_t* bytes, const void* address) \
  X(cuMemHostAlloc, , void** address, size_t bytes, unsigned flags) \
  X(cuMemFreeHost, , void* address) \
  X(cuMemHostRegister_v2, , void* address, size_t bytes, unsigned flags) \
  X(cuMemHostUnregister, , void* address) \
  X(cuMemHostGetDevicePointer_v2, , void** on_device, void* on_host, unsigned flags) \
  X(cuMemHostGetFlags, , unsigned* flags, void* address) \
  X(cuMemAdvise, , const void* address, size_t bytes, int advice, int device) \
  X(cuMemPrefetchAsync, _ptsz, const void* address, size_t bytes, int device, Stream stream) \
  X(cuMemRangeGetAttribute, , void* value, size_t size, int attribute, const void* address, \
    size_t bytes) \
  X(cuMemRangeGetAttributes, , void** values, size_t* sizes, int* attributes, size_t count, \
    const void* address, size_t bytes) \
  X(cuPointerGetAttributes, , unsigned count, int* attributes, void** values, \
    const void* address) \
  X(cuIpcGetMemHandle, , IpcHandle* handle, void* address) \
  X(cuIpcOpenMemHandle, , void** address, IpcHandle handle, unsigned flags) \
  X(cuIpcCloseMemHandle, , void* address) \
  X(cuIpcGetEventHandle, , IpcHandle* handle, Event event) \
  X(cuIpcOpenEventHandle, , Event* event, IpcHandle handle) \
  X(cuMemcpy, _ptds, void* to, const void* from, size_t bytes) \
  X(cuMemcpyHtoD_v2, _ptds, void* to, const void* from, size_t bytes) \
  X(cuMemcpyDtoH_v2, _ptds, void* to, const void* from, size_t bytes) \
  X(cuMemcpyDtoD_v2, _ptds, void* to, const void* from, size_t bytes) \
  X(cuMemcpyAsync, _ptsz, void* to, const void* from, size_t bytes, Stream stream) \
  X(cuMemcpyHtoDAsync_v2, _ptsz, void* to, const void* from, size_t bytes, Stream stream) \
  X(cuMemcpyDtoHAsync_v2, _ptsz, void* to, const void* from, size_t bytes, Stream stream) \
  X(cuMemcpyDtoDAsync_v2, _ptsz, void* to, const void* from, size_t bytes, Stream stream) \
  X(cuMemcpyPeer, , void* to, Context to_context, const void* from, Context from_context, \
    size_t bytes) \
  X(cuMemcpyPeerAsync, , void* to, Context to_context, const void* from, Context from_context, \
    size_t bytes, Stream stream) \
  X(cuMemcpy2DUnaligned_v2, _ptds, const DriverCopy2d* copy) \
  X(cuMemcpy2DAsync_v2, _ptsz, const DriverCopy2d* copy, Stream stream) \
  X(cuMemcpy3D_v2, _ptds, const DriverCopy* copy) \
  X(cuMemcpy3DAsync_v2, _ptsz, const DriverCopy* copy, Stream stream) \
  X(cuMemcpy3DPeer, _ptds, const DriverCopy* copy) \
  X(cuMemcpy3DPeerAsync, _ptsz, const DriverCopy* copy, Stream stream) \
  X(cuMemsetD8_v2, _ptds, void* address, unsigned char value, size_t bytes) \
  X(cuMemsetD8Async, _ptsz, void* address, unsigned char value, size_t bytes, Stream stream) \
  X(cuMemsetD2D8_v2, _ptds, void* address, size_t pitch, unsigned char value, size_t width, \
    size_t height) \
  X(cuMemsetD2D8Async, _ptsz, void* address, size_t pitch, unsigned char value, size_t width, \
    size_t height, Stream stream) \
  X(cuArray3DCreate_v2, , Array* array, const DriverArray* description) \
  X(cuArray3DGetDescriptor_v2, , DriverArray* description, Array array) \
  X(cuArrayDestroy, , Array array) \
  X(cuMipmappedArrayCreate, , MipmappedArray* array, const DriverArray* description, \
    unsigned levels) \
  X(cuMipmappedArrayGetLevel, , Array* array, MipmappedArray levels, unsigned level) \
  X(cuMipmappedArrayDestroy, , MipmappedArray array) \
  X(cuStreamCreateWithPriority, , Stream* stream, unsigned flags, int priority) \
  X(cuStreamDestroy_v2, , Stream stream) \
  X(cuStreamGetCtx, , Stream stream, Context* context) \
  X(cuStreamGetFlags, _ptsz, Stream stream, unsigned* flags) \
  X(cuStreamGetPriority, _ptsz, Stream stream, int* priority) \
  X(cuStreamQuery, _ptsz, Stream stream) \
  X(cuStreamSynchronize, _ptsz, Stream stream) \
  X(cuStreamWaitEvent, _ptsz, Stream stream, Event event, unsigned flags) \
  X(cuStreamAddCallback, _ptsz, Stream stream, DriverCallback callback, void* data, \
    unsigned flags) \
  X(cuStreamAttachMemAsync, _ptsz, Stream stream, void* address, size_t bytes, unsigned flags) \
  X(cuStreamIsCapturing, _ptsz, Stream stream, int* state) \
  X(cuThreadExchangeStreamCaptureMode, , int* mode) \
  X(cuEventCreate, , Event* event, unsigned flags) \
  X(cuEventDestroy_v2, , Event event) \
  X(cuEventRecord, _ptsz, Event event, Stream stream) \
  X(cuEventQuery, , Event event) \
  X(cuEventSynchronize, , Event event) \
  X(cuEventElapsedTime, , float* milliseconds, Event start, Event end) \
  X(cuTexRefSetAddress_v2, , size_t* offset, void* texture, const void* address, size_t bytes) \
  X(cuTexRefSetAddress2D_v3, , void* texture, const DriverArray2d* description, \
    const void* address, size_t pitch) \
  X(cuTexRefSetArray, , void* texture, Array array, unsigned flags) \
  X(cuTexRefSetMipmappedArray, , void* texture, MipmappedArray array, unsigned flags) \
  X(cuTexRefSetFormat, , void* texture, int type, int channels) \
  X(cuTexRefSetFlags, , void* texture, unsigned flags) \
  X(cuTexRefSetAddressMode, , void* texture, int dimension, int mode) \
  X(cuTexRefSetFilterMode, , void* texture, int filter) \
  X(cuTexRefSetMaxAnisotropy, , void* texture, unsigned most) \
  X(cuTexRefSetMipmapFilterMode, , void* texture, int filter) \
  X(cuTexRefSetMipmapLevelBias, , void* texture, float bias) \
  X(cuTexRefSetMipmapLevelClamp, , void* texture, float lowest, float highest) \
  X(cuSurfRefSetArray, , void* surface, Array array, unsigned flags) \
  X(cuTexObjectCreate, , uint64_t* object, const DriverResource* resource, \
    const DriverTexture* texture, const DriverView* view) \
  X(cuTexObjectDestroy, , uint64_t object) \
  X(cuTexObjectGetResourceDesc, , DriverResource* resource, uint64_t object) \
  X(cuTexObjectGetTextureDesc, , DriverTexture* texture, uint64_t object) \
  X(cuTexObjectGetResourceViewDesc, , DriverView* view, uint64_t object) \
  X(cuSurfObjectCreate, , uint64_t* object, const DriverResource* resource) \
  X(cuSurfObjectDestroy, , uint64_t object) \
  X(cuSurfObjectGetResourceDesc, , DriverResource* resource, uint64_t object)
// clang-format on

// NVIDIA does not document this table either. The public loaders refuse nvcc's wrapper, and without
// it cannot link relocatable code.
struct ModuleLoaders {
  static constexpr unsigned char kIdentifier[16] = {0x6B, 0xD5, 0xFB, 0x6C, 0x5B, 0xF4, 0xE7, 0x4A,
                                                    0x89, 0x87, 0xD9, 0x39, 0x12, 0xFD, 0x9D, 0xF9};

  size_t bytes;
  void* plain_loader;
  // No documented call tells the handle without starting the context.
  int (*primary_context)(Context* context, int device);
  void* others[3];
  int (*load)(Module* module, const void* wrapper, void* names, void* addresses, unsigned count);
};

}  // namespace cudnn_shim::cudart
