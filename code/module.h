// GPU code: which architectures it was compiled for, and where that runs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "symbols/version.h"

namespace cudnn_shim {

struct DeviceImage {
  enum class Kind { kMachineCode, kPtx };
  // The suffixes of sm_90a and sm_100f.
  enum class Scope { kPlain, kExact, kFamily };

  Kind kind = Kind::kMachineCode;
  Version architecture;
  Scope scope = Scope::kPlain;

  bool runs_on(Version capability) const;
  bool is_marked_ptx() const { return kind == Kind::kPtx && scope != Scope::kPlain; }
  std::string text() const;  // "9.0a"

  friend auto operator<=>(const DeviceImage&, const DeviceImage&) = default;
};

// The newest PTX that only its mark, as in sm_90a, keeps from a later GPU. Null if there is none,
// or if another image runs there.
const DeviceImage* ptx_to_retarget(const std::vector<DeviceImage>& images, Version capability);

// How a module comes to run on a GPU.
enum class Fate { kNative, kFromPtx, kDead };

// One source file's code, in one or more forms.
struct Module {
  std::vector<DeviceImage> images;
  std::vector<std::uint64_t> image_offsets;  // of the headers of those that it holds itself
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t ptx_bytes = 0;  // of its largest PTX, as stored
  Version ptx_version;          // the newest of its PTX
  bool is_linked = false;       // from relocatable code
  bool is_empty = false;        // the compiler emits one even where there is no kernel

  // What the driver would take: the newest machine code that runs, else the newest PTX.
  const DeviceImage* image_for(Version capability) const;
  Fate fate_on(Version capability) const;
};

// How many modules have each fate.
struct Census {
  Census(std::span<const Module> modules, Version capability);

  std::size_t all() const { return native + from_ptx + dead; }
  // A stray module that can run does not save a file.
  bool is_mostly_dead() const { return 2 * dead > all(); }

  std::size_t native = 0;
  std::size_t from_ptx = 0;
  std::size_t dead = 0;
};

}  // namespace cudnn_shim
