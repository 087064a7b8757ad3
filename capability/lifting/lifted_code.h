// Lifted kernels on the disk: in the user's cache, and in a bundle's pack.
//
// An entry repeats its key and ends in a checksum, so a foreign or damaged one reads as absent.
// Each is written in one step, so processes need no lock.
#pragma once

#include <optional>

#include "capability/elf/elf_file.h"
#include "support/environment.h"

namespace cudnn_shim {

// A bundle has it beside its hooks.
inline constexpr const char* kLiftedPack = "lifted-kernels";

struct LiftedKey {
  std::string group;  // an image of machine code, or a file
  std::string name;   // of a kernel, or one of these:
};
inline constexpr const char* kKernelsWithReferences = "(references)";
inline constexpr const char* kOwnModules = "(own modules)";

// Both hold the lifter's version. The source's architecture is in the image, and the PTX serves any
// later one.
std::string group_of_image(std::string_view image);
// Of its GPU code, which no bundle changes. Throws BadFile.
std::string group_of_file(const ElfFile& file);

class LiftedCache {
 public:
  static constexpr const char* kFolderName = "lifted";
  static constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30U;

  // With an empty path it holds nothing.
  explicit LiftedCache(Path folder) : folder_(std::move(folder)) {}
  static Path folder_for(const Environment& environment);

  std::optional<std::string> read(const LiftedKey& key) const;
  // A failure only costs time later.
  bool write(const LiftedKey& key, const std::string& text) const;
  // Drops the groups that were written to longest ago, until the rest fit.
  void trim(std::uint64_t most_bytes = kMostBytes) const;
  // The content of a pack with all that it has of these groups. Empty if that is nothing.
  std::string pack(const std::vector<std::string>& groups) const;

 private:
  Path folder_;
};

std::optional<std::string> read_from_pack(const Path& pack, const LiftedKey& key);

}  // namespace cudnn_shim
