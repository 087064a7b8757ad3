// Copies in one to three dimensions, between linear memory and arrays.
#include <algorithm>

#include "shim/cudart/contexts.h"
#include "shim/cudart/formats.h"

namespace cudnn_shim::cudart {
namespace {

struct Direction {
  MemoryType from, to;
};

Direction direction_of(CopyKind kind) {
  switch (kind) {
    case CopyKind::kHostToHost: return {MemoryType::kHost, MemoryType::kHost};
    case CopyKind::kHostToDevice: return {MemoryType::kHost, MemoryType::kDevice};
    case CopyKind::kDeviceToHost: return {MemoryType::kDevice, MemoryType::kHost};
    case CopyKind::kDeviceToDevice: return {MemoryType::kDevice, MemoryType::kDevice};
    case CopyKind::kDefault: return {MemoryType::kUnified, MemoryType::kUnified};
  }
  throw Refusal(Status::kInvalidMemcpyDirection);
}

DriverCopyEnd in_memory(MemoryType type, const void* address, size_t pitch) {
  DriverCopyEnd end{};
  end.type = type;
  (type == MemoryType::kHost ? end.host : end.device) = const_cast<void*>(address);
  end.pitch = pitch;
  return end;
}

// `stated` is where the kind of the copy says that this end is.
DriverCopyEnd in_array(MemoryType stated, Array array, size_t x_bytes, size_t y) {
  require(stated != MemoryType::kHost, Status::kInvalidMemcpyDirection);
  return {x_bytes, y, 0, 0, MemoryType::kArray, nullptr, nullptr, array, nullptr, 0, 0};
}

Status submit(const DriverCopy& copy, Order order) {
  return checked(order ? driver().cuMemcpy3DAsync_v2(&copy, *order)
                       : driver().cuMemcpy3D_v2(&copy));
}

// Of the driver's copies, only the flat ones take any pitch.
Status copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                 size_t height, CopyKind kind, Order order) {
  const DriverApi& api = in_context();
  if (width == 0 || height == 0) return Status::kSuccess;
  require(height == 1 || width <= std::min(to_pitch, from_pitch), Status::kInvalidPitchValue);
  const auto flat = [](const DriverCopyEnd& end) {
    return DriverCopyEnd2d{0, 0, end.type, end.host, end.device, nullptr, end.pitch};
  };
  const Direction direction = direction_of(kind);
  const DriverCopy2d copy{flat(in_memory(direction.from, from, from_pitch)),
                          flat(in_memory(direction.to, to, to_pitch)), width, height};
  return checked(order ? api.cuMemcpy2DAsync_v2(&copy, *order) : api.cuMemcpy2DUnaligned_v2(&copy));
}

Status copy_bytes(void* to, const void* from, size_t bytes, CopyKind kind, Order order) {
  const DriverApi& api = in_context();
  if (bytes == 0) return Status::kSuccess;
  const auto by = [&](auto waiting, auto queued) {
    return checked(order ? queued(to, from, bytes, *order) : waiting(to, from, bytes));
  };
  switch (kind) {
    case CopyKind::kHostToDevice: return by(api.cuMemcpyHtoD_v2, api.cuMemcpyHtoDAsync_v2);
    case CopyKind::kDeviceToHost: return by(api.cuMemcpyDtoH_v2, api.cuMemcpyDtoHAsync_v2);
    case CopyKind::kDeviceToDevice: return by(api.cuMemcpyDtoD_v2, api.cuMemcpyDtoDAsync_v2);
    case CopyKind::kDefault: return by(api.cuMemcpy, api.cuMemcpyAsync);
    default: return copy_rows(to, bytes, from, bytes, bytes, 1, kind, order);
  }
}

// A place in an array, and the linear memory on the other side of a copy.
struct ArrayCopy {
  enum Way { kIntoArray, kOutOfArray };

  Way way;
  Array array;
  size_t x_bytes, y;
  const void* memory;
  CopyKind kind;
  Order order;

  Status rectangle(size_t pitch, size_t width, size_t height) const {
    current_state();
    if (width == 0 || height == 0) return Status::kSuccess;
    require(height == 1 || width <= pitch, Status::kInvalidPitchValue);
    const auto [from, to] = direction_of(kind);
    const Extent extent{width, height, 1};
    return submit(
        way == kIntoArray
            ? DriverCopy{in_memory(from, memory, pitch), in_array(to, array, x_bytes, y), extent}
            : DriverCopy{in_array(from, array, x_bytes, y), in_memory(to, memory, pitch), extent},
        order);
  }

  // The bytes run on from row to row: the rest of one, some whole ones, and the start of another.
  Status run(size_t bytes) const {
    current_state();
    if (bytes == 0) return Status::kSuccess;
    const DriverArray description = description_of(array);
    const size_t row = description.extent.width * element_bytes(description.format);
    require(x_bytes < row);
    for (ArrayCopy rest = *this; bytes > 0; rest.x_bytes = 0) {
      const size_t width = std::min(bytes, row - rest.x_bytes);
      const size_t height = width == row ? bytes / row : 1;
      rest.rectangle(row, width, height);
      rest.memory = static_cast<const char*>(rest.memory) + width * height;
      rest.y += height;
      bytes -= width * height;
    }
    return Status::kSuccess;
  }
};

bool is_empty(Extent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

// 0 for linear memory.
size_t element_bytes_at(const CopyEnd& end) {
  require((end.array == nullptr) != (end.memory.pointer == nullptr));
  return end.array != nullptr ? element_bytes(description_of(end.array).format) : 0;
}

DriverCopyEnd end_of_box(const CopyEnd& end, MemoryType stated, size_t element, Extent box) {
  const auto [x, y, z] = end.position;
  if (end.array != nullptr) {
    DriverCopyEnd place = in_array(stated, end.array, x * element, y);
    place.z = z;
    return place;
  }
  require((box.height == 1 && box.depth == 1) || box.width <= end.memory.pitch,
          Status::kInvalidPitchValue);
  require(box.depth == 1 || box.height <= end.memory.height, Status::kInvalidPitchValue);
  DriverCopyEnd place = in_memory(stated, end.memory.pointer, end.memory.pitch);
  // NVIDIA's manual says bytes, but beside an array the real runtimes count its elements.
  place.x_bytes = x * element;
  place.y = y;
  place.z = z;
  place.height = end.memory.height;
  return place;
}

// From 10.0 on an empty box still goes to the driver, which may have a fault to report.
bool is_skipped(Extent extent) { return kHostGeneration < 100 && is_empty(extent); }

// The ends of an empty box are not checked.
DriverCopy box_of(const Copy3d& copy) {
  if (is_empty(copy.extent)) {
    const DriverCopyEnd nowhere = in_memory(MemoryType::kDevice, nullptr, 0);
    return {nowhere, nowhere, {0, 1, 1}};
  }
  const Direction direction = direction_of(copy.kind);
  const size_t from = element_bytes_at(copy.from);
  const size_t to = element_bytes_at(copy.to);
  require(from == 0 || to == 0 || from == to);
  const size_t element = std::max({from, to, size_t{1}});
  return {end_of_box(copy.from, direction.from, element, copy.extent),
          end_of_box(copy.to, direction.to, element, copy.extent),
          {copy.extent.width * element, copy.extent.height, copy.extent.depth}};
}

Status copy_box(const Copy3d& copy, Order order) {
  current_state();
  return is_skipped(copy.extent) ? Status::kSuccess : submit(box_of(copy), order);
}

Status copy_box_between_peers(const PeerCopy3d& peers, Order order) {
  const DriverApi& api = in_context();
  const Context from = primary_context(peers.from_device);
  const Context to = primary_context(peers.to_device);
  if (is_skipped(peers.extent)) return Status::kSuccess;
  DriverCopy copy = box_of({peers.from, peers.to, peers.extent, CopyKind::kDeviceToDevice});
  copy.from.context = from;
  copy.to.context = to;
  return checked(order ? api.cuMemcpy3DPeerAsync(&copy, *order) : api.cuMemcpy3DPeer(&copy));
}

}  // namespace

Status answer::Memcpy(void* to, const void* from, size_t bytes, CopyKind kind) {
  return copy_bytes(to, from, bytes, kind, {});
}

Status answer::MemcpyAsync(void* to, const void* from, size_t bytes, CopyKind kind, Stream stream) {
  return copy_bytes(to, from, bytes, kind, stream);
}

Status answer::Memcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                        size_t width, size_t height, CopyKind kind) {
  return copy_rows(to, to_pitch, from, from_pitch, width, height, kind, {});
}

Status answer::Memcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                             size_t width, size_t height, CopyKind kind, Stream stream) {
  return copy_rows(to, to_pitch, from, from_pitch, width, height, kind, stream);
}

Status answer::Memcpy3D(const Copy3d* copy) { return copy_box(required(copy), {}); }

Status answer::Memcpy3DAsync(const Copy3d* copy, Stream stream) {
  return copy_box(required(copy), stream);
}

Status answer::Memcpy3DPeer(const PeerCopy3d* copy) {
  return copy_box_between_peers(required(copy), {});
}

Status answer::Memcpy3DPeerAsync(const PeerCopy3d* copy, Stream stream) {
  return copy_box_between_peers(required(copy), stream);
}

Status answer::MemcpyPeer(void* to, int to_device, const void* from, int from_device,
                          size_t bytes) {
  const DriverApi& api = in_context();
  if (bytes == 0) return Status::kSuccess;
  return checked(
      api.cuMemcpyPeer(to, primary_context(to_device), from, primary_context(from_device), bytes));
}

Status answer::MemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                               size_t bytes, Stream stream) {
  const DriverApi& api = in_context();
  if (bytes == 0) return Status::kSuccess;
  return checked(api.cuMemcpyPeerAsync(to, primary_context(to_device), from,
                                       primary_context(from_device), bytes, stream));
}

Status answer::MemcpyToArray(Array to, size_t x, size_t y, const void* from, size_t bytes,
                             CopyKind kind) {
  return ArrayCopy{ArrayCopy::kIntoArray, to, x, y, from, kind, {}}.run(bytes);
}

Status answer::MemcpyToArrayAsync(Array to, size_t x, size_t y, const void* from, size_t bytes,
                                  CopyKind kind, Stream stream) {
  return ArrayCopy{ArrayCopy::kIntoArray, to, x, y, from, kind, stream}.run(bytes);
}

Status answer::MemcpyFromArray(void* to, Array from, size_t x, size_t y, size_t bytes,
                               CopyKind kind) {
  return ArrayCopy{ArrayCopy::kOutOfArray, from, x, y, to, kind, {}}.run(bytes);
}

Status answer::MemcpyFromArrayAsync(void* to, Array from, size_t x, size_t y, size_t bytes,
                                    CopyKind kind, Stream stream) {
  return ArrayCopy{ArrayCopy::kOutOfArray, from, x, y, to, kind, stream}.run(bytes);
}

// The arrays' rows may differ in length, so the bytes pass through linear memory.
Status answer::MemcpyArrayToArray(Array to, size_t to_x, size_t to_y, Array from, size_t from_x,
                                  size_t from_y, size_t bytes, CopyKind kind) {
  const DriverApi& api = in_context();
  if (bytes == 0) return Status::kSuccess;
  require(kind == CopyKind::kDeviceToDevice || kind == CopyKind::kDefault,
          Status::kInvalidMemcpyDirection);
  void* address = nullptr;
  Malloc(&address, bytes);
  const std::unique_ptr<void, int (*)(void*)> between(address, api.cuMemFree_v2);
  MemcpyFromArray(address, from, from_x, from_y, bytes, kind);
  MemcpyToArray(to, to_x, to_y, address, bytes, kind);
  return StreamSynchronize(nullptr);
}

Status answer::Memcpy2DToArray(Array to, size_t x, size_t y, const void* from, size_t pitch,
                               size_t width, size_t height, CopyKind kind) {
  return ArrayCopy{ArrayCopy::kIntoArray, to, x, y, from, kind, {}}.rectangle(pitch, width, height);
}

Status answer::Memcpy2DToArrayAsync(Array to, size_t x, size_t y, const void* from, size_t pitch,
                                    size_t width, size_t height, CopyKind kind, Stream stream) {
  return ArrayCopy{ArrayCopy::kIntoArray, to, x, y, from, kind, stream}.rectangle(pitch, width,
                                                                                  height);
}

Status answer::Memcpy2DFromArray(void* to, size_t pitch, Array from, size_t x, size_t y,
                                 size_t width, size_t height, CopyKind kind) {
  return ArrayCopy{ArrayCopy::kOutOfArray, from, x, y, to, kind, {}}.rectangle(pitch, width,
                                                                               height);
}

Status answer::Memcpy2DFromArrayAsync(void* to, size_t pitch, Array from, size_t x, size_t y,
                                      size_t width, size_t height, CopyKind kind, Stream stream) {
  return ArrayCopy{ArrayCopy::kOutOfArray, from, x, y, to, kind, stream}.rectangle(pitch, width,
                                                                                   height);
}

Status answer::Memcpy2DArrayToArray(Array to, size_t to_x, size_t to_y, Array from, size_t from_x,
                                    size_t from_y, size_t width, size_t height, CopyKind kind) {
  current_state();
  if (width == 0 || height == 0) return Status::kSuccess;
  const Direction direction = direction_of(kind);
  return submit({in_array(direction.from, from, from_x, from_y),
                 in_array(direction.to, to, to_x, to_y),
                 {width, height, 1}},
                {});
}

}  // namespace cudnn_shim::cudart
