// How nvcc lays GPU code out, in a file and in memory.
#pragma once

#include "code/module.h"

namespace cudnn_shim::fat_binary {

inline constexpr std::uint32_t kWrapperMagic = 0x466243B1;
inline constexpr std::uint32_t kModuleMagic = 0xBA55ED50;
inline constexpr std::uint32_t kRelocatableVersion = 2;
inline constexpr std::uint16_t kPtxKind = 1;
inline constexpr std::uint16_t kMachineCodeKind = 2;

inline constexpr std::uint64_t kLz4Flag = 1U << 13U;
inline constexpr std::uint64_t kZstdFlag = 1U << 15U;
inline constexpr std::uint64_t kExactFlag = 1U << 20U;
inline constexpr std::uint64_t kFamilyFlag = 1U << 21U;

// What a program registers with the runtime.
struct Wrapper {
  std::uint32_t magic = kWrapperMagic;
  std::uint32_t version = 1;
  const char* module = nullptr;
  // Of relocatable code: the modules that `module` was linked from, ended by a null. The driver
  // links them anew for a GPU that `module` has no code for.
  const char* const* objects = nullptr;
};

// Images follow it.
struct ModuleHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t payload_size;
};

struct ImageHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t options;
  std::uint16_t code_minor;
  std::uint16_t code_major;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;

  bool is_code() const { return kind == kPtxKind || kind == kMachineCodeKind; }
  DeviceImage image() const {
    using Scope = DeviceImage::Scope;
    return {kind == kPtxKind ? DeviceImage::Kind::kPtx : DeviceImage::Kind::kMachineCode,
            {static_cast<int>(architecture / 10), static_cast<int>(architecture % 10)},
            (flags & kFamilyFlag) != 0  ? Scope::kFamily
            : (flags & kExactFlag) != 0 ? Scope::kExact
                                        : Scope::kPlain};
  }
};
static_assert(offsetof(ImageHeader, architecture) == 28 && sizeof(ImageHeader) == 48);

// The rest of the header holds the compiler's options, and the payload follows.
struct LongImageHeader : ImageHeader {
  std::uint64_t key;
  std::uint64_t plain_size;
};

}  // namespace cudnn_shim::fat_binary
