#include "capability/elf/module_kinds.h"

#include <algorithm>
#include <map>

#include "code/fat_binary.h"

namespace cudnn_shim {
namespace {

using Images = std::vector<DeviceImage>;

// The linker puts a module without PTX first. Where that is compressed, only its size tells that it
// has no kernel.
bool starts_with_placeholder(const std::vector<Module>& modules) {
  constexpr std::uint64_t kLargestImage = 1024;
  return !modules.empty() && modules.front().size <= modules.front().images.size() * kLargestImage;
}

// A library may keep thousands of small modules among its data, each with one image, and load them
// as it needs them. Those for one GPU lie together and fill megabytes, so a sample finds them.
Images images_among_data(const ElfFile& elf) {
  constexpr std::uint64_t kStep = 1U << 20U;
  constexpr std::uint64_t kWindow = 32U << 10U;
  constexpr std::uint64_t kLongestSample = 1024 * kStep;
  constexpr std::string_view kModuleStart("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
  std::set<DeviceImage> images;
  for (const char* name : {".ldata", ".data"}) {
    const Elf64_Shdr* section = elf.section(name);
    const std::uint64_t size = section != nullptr ? std::min(section->sh_size, kLongestSample) : 0;
    for (std::uint64_t at = 0; at + kStep <= size; at += kStep) {
      const std::uint64_t window = section->sh_offset + at;
      const std::size_t start = elf.file().read_bytes(window, kWindow).find(kModuleStart);
      if (start == std::string::npos) continue;
      const auto header = elf.file().read<fat_binary::ImageHeader>(
          window + start + sizeof(fat_binary::ModuleHeader));
      if (header.is_code()) images.insert(header.image());
    }
  }
  return {images.begin(), images.end()};
}

}  // namespace

// Some modules are tuned for a few GPUs. On the other GPUs that the library was built for, which
// are those that most modules have machine code for, it does not call them. On a later GPU it may.
std::set<Images> kinds_of_module(const ElfFile& elf) {
  std::vector<Module> modules = read_modules(elf);
  note_linkable(elf, read_relocatable_objects(elf), modules);
  if (starts_with_placeholder(modules)) {
    if (modules.size() > 1) {
      modules.front().is_empty = true;
    } else if (Images images = images_among_data(elf); !images.empty()) {
      return {images};
    }
  }
  std::erase_if(modules, [](const Module& module) { return module.is_empty; });
  std::map<std::set<DeviceImage>, std::size_t> modules_of_kind;
  for (const Module& module : modules)
    ++modules_of_kind[{module.images.begin(), module.images.end()}];
  std::map<DeviceImage, std::size_t> modules_with;
  for (const auto& [images, count] : modules_of_kind) {
    for (const DeviceImage& image : images) modules_with[image] += count;
  }
  std::erase_if(modules_with, [&modules](const auto& entry) {
    return entry.first.kind == DeviceImage::Kind::kPtx || entry.second * 2 <= modules.size();
  });
  std::set<Images> kinds;
  for (const auto& [own, count] : modules_of_kind) {
    std::set<DeviceImage> images = own;
    for (const auto& [usual, usual_count] : modules_with) images.insert(usual);
    kinds.emplace(images.begin(), images.end());
  }
  return kinds;
}

}  // namespace cudnn_shim
