// A program's __device__, __constant__ and __managed__ variables.
#include "shim/cudart/modules.h"

namespace cudnn_shim::cudart {
namespace {

// `with_host` is the one direction that involves the host.
void* part_of(const void* symbol, size_t bytes, size_t offset, CopyKind kind, CopyKind with_host) {
  if (bytes == 0) return nullptr;
  const LoadedSymbol variable = loaded_symbol(symbol, SymbolKind::kVariable);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset);
  require(kind == with_host || kind == CopyKind::kDeviceToDevice || kind == CopyKind::kDefault,
          Status::kInvalidMemcpyDirection);
  return static_cast<char*>(variable.handle) + offset;
}

}  // namespace

Status answer::GetSymbolAddress(void** address, const void* symbol) {
  required(address) = loaded_symbol(symbol, SymbolKind::kVariable).handle;
  return Status::kSuccess;
}

// The real runtime asks the driver each time, and so reports a fault.
Status answer::GetSymbolSize(size_t* bytes, const void* symbol) {
  const LoadedSymbol variable = loaded_symbol(symbol, SymbolKind::kVariable);
  return checked(
      driver().cuModuleGetGlobal_v2(nullptr, &required(bytes), variable.module, variable.name));
}

Status answer::MemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                              CopyKind kind) {
  return Memcpy(part_of(symbol, bytes, offset, kind, CopyKind::kHostToDevice), from, bytes, kind);
}

Status answer::MemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                   size_t offset, CopyKind kind, Stream stream) {
  return MemcpyAsync(part_of(symbol, bytes, offset, kind, CopyKind::kHostToDevice), from, bytes,
                     kind, stream);
}

Status answer::MemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                CopyKind kind) {
  return Memcpy(to, part_of(symbol, bytes, offset, kind, CopyKind::kDeviceToHost), bytes, kind);
}

Status answer::MemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                     CopyKind kind, Stream stream) {
  return MemcpyAsync(to, part_of(symbol, bytes, offset, kind, CopyKind::kDeviceToHost), bytes, kind,
                     stream);
}

}  // namespace cudnn_shim::cudart
