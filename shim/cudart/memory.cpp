// Linear memory, on the device and the host.
#include "shim/cudart/contexts.h"

namespace cudnn_shim::cudart {
namespace {

// An empty allocation is a null pointer to the runtime, and an error to the driver.
template <class Allocate>
Status allocate_by(void** address, bool is_empty, Allocate allocate) {
  const DriverApi& api = in_context();
  required(address) = nullptr;
  return is_empty ? Status::kSuccess : checked(allocate(api));
}

}  // namespace

Status answer::MemGetInfo(size_t* free, size_t* total) {
  return checked(in_context().cuMemGetInfo_v2(free, total));
}

Status answer::Malloc(void** address, size_t bytes) {
  return allocate_by(address, bytes == 0,
                     [&](const DriverApi& api) { return api.cuMemAlloc_v2(address, bytes); });
}

Status answer::MallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  required(pitch) = 0;
  return allocate_by(address, width == 0 || height == 0, [&](const DriverApi& api) {
    return api.cuMemAllocPitch_v2(address, pitch, width, height, sizeof(float));
  });
}

Status answer::Malloc3D(PitchedPointer* memory, Extent extent) {
  size_t rows = 0;
  require(!__builtin_mul_overflow(extent.height, extent.depth, &rows), Status::kMemoryAllocation);
  required(memory) = {nullptr, 0, extent.width, extent.height};
  return MallocPitch(&memory->pointer, &memory->pitch, extent.width, rows);
}

Status answer::MallocManaged(void** address, size_t bytes, unsigned flags) {
  return checked(in_context().cuMemAllocManaged(&required(address), bytes, flags));
}

// Programs free a null pointer to start the context, and to hear from the driver of a fault in it.
Status answer::Free(void* address) {
  const int result = in_context().cuMemFree_v2(address);
  require(!is(result, Status::kInvalidValue) || kHostGeneration > 100,
          Status::kInvalidDevicePointer);
  return checked(result);
}

Status answer::MallocHost(void** address, size_t bytes) { return HostAlloc(address, bytes, 0); }

Status answer::HostAlloc(void** address, size_t bytes, unsigned flags) {
  return allocate_by(address, bytes == 0, [&](const DriverApi& api) {
    return api.cuMemHostAlloc(address, bytes, flags);
  });
}

Status answer::FreeHost(void* address) { return checked(in_context().cuMemFreeHost(address)); }

Status answer::HostRegister(void* address, size_t bytes, unsigned flags) {
  return checked(in_context().cuMemHostRegister_v2(address, bytes, flags));
}

Status answer::HostUnregister(void* address) {
  return checked(in_context().cuMemHostUnregister(address));
}

Status answer::HostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return checked(in_context().cuMemHostGetDevicePointer_v2(&required(on_device), on_host, flags));
}

Status answer::HostGetFlags(unsigned* flags, void* address) {
  return checked(in_context().cuMemHostGetFlags(&required(flags), address));
}

// Memory that the driver does not know was an error until CUDA 11.
Status answer::PointerGetAttributes(PointerAttributes* attributes, const void* address) {
  constexpr int kManagedType = 3;
  required(attributes) = {0, 0, -1, nullptr, nullptr, 0};
  PointerAttributes found{};
  int asked[] = {2, 3, 4, 8, 9};
  void* answers[] = {&found.memory_type, &found.device_pointer, &found.host_pointer,
                     &found.is_managed, &found.device};
  checked(in_context().cuPointerGetAttributes(std::size(asked), asked, answers, address));
  require(found.memory_type != 0);
  found.type = found.is_managed != 0 ? kManagedType : found.memory_type;
  *attributes = found;
  return Status::kSuccess;
}

Status answer::old_pointer_attributes(OldPointerAttributes* attributes, const void* address) {
  required(attributes) = {0, -1, nullptr, nullptr, 0};
  PointerAttributes found{};
  PointerGetAttributes(&found, address);
  *attributes = {found.memory_type, found.device, found.device_pointer, found.host_pointer,
                 found.is_managed};
  return Status::kSuccess;
}

Status answer::MemAdvise(const void* address, size_t bytes, int advice, int device) {
  return checked(in_context().cuMemAdvise(address, bytes, advice, device));
}

Status answer::MemPrefetchAsync(const void* address, size_t bytes, int device, Stream stream) {
  return checked(in_context().cuMemPrefetchAsync(address, bytes, device, stream));
}

Status answer::MemRangeGetAttribute(void* value, size_t size, int attribute, const void* address,
                                    size_t bytes) {
  return checked(in_context().cuMemRangeGetAttribute(value, size, attribute, address, bytes));
}

Status answer::MemRangeGetAttributes(void** values, size_t* sizes, int* attributes, size_t count,
                                     const void* address, size_t bytes) {
  return checked(
      in_context().cuMemRangeGetAttributes(values, sizes, attributes, count, address, bytes));
}

Status answer::IpcGetMemHandle(IpcHandle* handle, void* address) {
  return checked(in_context().cuIpcGetMemHandle(handle, address));
}

Status answer::IpcOpenMemHandle(void** address, IpcHandle handle, unsigned flags) {
  return checked(in_context().cuIpcOpenMemHandle(address, handle, flags));
}

Status answer::IpcCloseMemHandle(void* address) {
  return checked(in_context().cuIpcCloseMemHandle(address));
}

}  // namespace cudnn_shim::cudart
