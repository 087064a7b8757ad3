#include "code/walker.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "code/fat_binary.h"

namespace cudnn_shim {
namespace {

using namespace fat_binary;

constexpr std::uint64_t kModuleAlignment = 8;
constexpr std::uint64_t kMostPadding = 4096;
constexpr std::size_t kMostImagesInModule = 1024;
constexpr std::uint64_t kLargestEmptyImage = 4096;

// Nothing unless the record at `at` ends within `limit`.
template <class Header>
std::optional<Header> whole_record(const ByteSpan& bytes, std::uint64_t at, std::uint64_t limit) {
  Header header;
  if (sizeof(header) > limit - at) return std::nullopt;
  bytes.read(&header, at, sizeof(header));
  if (header.header_size < sizeof(header) || header.header_size > limit - at ||
      header.payload_size > limit - at - header.header_size)
    return std::nullopt;
  return header;
}

// Machine code is an ELF file with a section for each kernel, unless it is compressed.
bool is_plainly_empty(const ByteSpan& bytes, std::uint64_t at, std::uint64_t size) {
  if (size > kLargestEmptyImage) return false;
  std::string image(size, '\0');
  bytes.read(image.data(), at, size);
  return image.starts_with(ELFMAG) && image.find(".text.") == std::string::npos;
}

std::optional<Module> walk_module(const ByteSpan& bytes, std::uint64_t start) {
  const auto outer = whole_record<ModuleHeader>(bytes, start, bytes.end);
  if (!outer) return std::nullopt;
  Module module;
  module.offset = start;
  module.size = outer->header_size + outer->payload_size;
  const std::uint64_t end = start + module.size;
  for (std::uint64_t at = start + outer->header_size, count = 0; at < end; ++count) {
    const auto header = whole_record<ImageHeader>(bytes, at, end);
    if (!header || count == kMostImagesInModule) return std::nullopt;
    if (module.images.empty() && header->kind == kMachineCodeKind)
      module.is_empty = is_plainly_empty(bytes, at + header->header_size, header->payload_size);
    if (header->kind == kPtxKind) {
      module.ptx_bytes = std::max(module.ptx_bytes, header->payload_size);
      module.ptx_version = std::max(module.ptx_version, {header->code_major, header->code_minor});
    }
    if (header->is_code()) {
      module.images.push_back(header->image());
      module.image_offsets.push_back(at);
    }
    at += header->header_size + header->payload_size;
  }
  return module;
}

bool starts_module(const ByteSpan& bytes, std::uint64_t at) {
  std::uint32_t magic = 0;
  bytes.read(&magic, at, sizeof(magic));
  return magic == kModuleMagic;
}

}  // namespace

std::optional<std::vector<Module>> walk_modules(const ByteSpan& bytes, std::size_t most) {
  std::vector<Module> modules;
  std::uint64_t padding = 0;
  for (std::uint64_t at = bytes.start;
       at + sizeof(ModuleHeader) <= bytes.end && modules.size() < most;) {
    if (!starts_module(bytes, at)) {
      at += kModuleAlignment;
      padding += kModuleAlignment;
      if (padding > kMostPadding) return std::nullopt;
      continue;
    }
    auto module = walk_module(bytes, at);
    if (!module || modules.size() == kMostModules) return std::nullopt;
    at += module->size;
    padding = 0;
    modules.push_back(std::move(*module));
  }
  return modules;
}

std::optional<Module> module_at(const char* address) {
  const auto read = [address](void* target, std::uint64_t offset, std::uint64_t count) {
    std::memcpy(target, address + offset, count);
  };
  const ByteSpan memory{read, 0, PTRDIFF_MAX};
  return address != nullptr && starts_module(memory, 0) ? walk_module(memory, 0) : std::nullopt;
}

}  // namespace cudnn_shim
