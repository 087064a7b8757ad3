#include "capability/elf/device_code.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "code/fat_binary.h"
#include "code/walker.h"
#include "symbols/catalogue.h"
#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

using namespace fat_binary;

constexpr std::size_t kSampledModules = 16;

[[noreturn]] void throw_damaged() { throw BadFile("has damaged GPU code"); }

std::vector<Module> modules_in(const ElfFile& library, std::string_view name, std::size_t most) {
  const Elf64_Shdr* section = library.section(name);
  if (section == nullptr) return {};
  const BinaryFile& file = library.file();
  if (!file.holds(section->sh_offset, section->sh_size)) throw BadFile("is truncated");
  const auto read = [&file](void* target, std::uint64_t offset, std::uint64_t bytes) {
    file.read_into(target, offset, bytes);
  };
  auto modules =
      walk_modules({read, section->sh_offset, section->sh_offset + section->sh_size}, most);
  if (!modules) throw_damaged();
  return std::move(*modules);
}

std::set<std::uint64_t> offsets_of_linked_modules(const ElfFile& library) {
  const Elf64_Shdr* wrappers = library.section(".nvFatBinSegment");
  const Elf64_Shdr* code = library.section(".nv_fatbin");
  if (wrappers == nullptr || code == nullptr) return {};
  if (wrappers->sh_size > kMostModules * sizeof(Wrapper)) throw_damaged();
  // By the address of the pointer. In a position-independent file, the loader writes it.
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (std::uint64_t at = 0; at + sizeof(Wrapper) <= wrappers->sh_size; at += sizeof(Wrapper)) {
    const auto wrapper = library.file().read<Wrapper>(wrappers->sh_offset + at);
    if (wrapper.magic == kWrapperMagic && wrapper.version == kRelocatableVersion)
      pointers[wrappers->sh_addr + at + offsetof(Wrapper, module)] =
          reinterpret_cast<std::uint64_t>(wrapper.module);
  }
  const Elf64_Shdr* table = pointers.empty() ? nullptr : library.section(".rela.dyn");
  const std::string relocations = table != nullptr ? library.contents(*table) : "";
  for (std::size_t at = 0; at + sizeof(Elf64_Rela) <= relocations.size();
       at += sizeof(Elf64_Rela)) {
    Elf64_Rela relocation;
    std::memcpy(&relocation, &relocations[at], sizeof(relocation));
    if (pointers.contains(relocation.r_offset))
      pointers[relocation.r_offset] = static_cast<std::uint64_t>(relocation.r_addend);
  }
  std::set<std::uint64_t> offsets;
  for (const auto& [place, address] : pointers)
    offsets.insert(address - code->sh_addr + code->sh_offset);
  return offsets;
}

}  // namespace

std::vector<Module> read_modules(const ElfFile& library, std::size_t most) {
  return modules_in(library, ".nv_fatbin", most);
}

std::vector<Module> read_relocatable_objects(const ElfFile& library) {
  return modules_in(library, "__nv_relfatbin", SIZE_MAX);
}

void note_linkable(const ElfFile& library, const std::vector<Module>& objects,
                   std::vector<Module>& modules) {
  if (objects.empty()) return;
  Module linkable;
  for (const Module& object : objects) {
    const DeviceImage* oldest = nullptr;
    for (const DeviceImage& image : object.images) {
      if (image.kind == DeviceImage::Kind::kPtx && (oldest == nullptr || image < *oldest))
        oldest = &image;
    }
    if (oldest == nullptr) return;
    linkable.images = {linkable.images.empty() ? *oldest : std::max(*oldest, linkable.images[0])};
    linkable.ptx_bytes += object.ptx_bytes;
    linkable.ptx_version = std::max(linkable.ptx_version, object.ptx_version);
  }
  const std::set<std::uint64_t> linked = offsets_of_linked_modules(library);
  for (Module& module : modules) {
    if (!linked.contains(module.offset)) continue;
    module.images.push_back(linkable.images[0]);
    module.ptx_bytes = linkable.ptx_bytes;
    module.ptx_version = linkable.ptx_version;
    module.is_linked = true;
  }
}

bool are_for_old_runtime(const std::vector<Module>& modules) {
  Version newest;
  for (const Module& module : modules) newest = std::max(newest, module.ptx_version);
  return newest > Version() && newest <= Version{7, 1};
}

// Less code compiles in seconds, and is left to the driver. The driver must also see managed
// variables, and would refuse our handles from a file that calls it directly.
bool is_deferred_by_placeholders(const ElfFile& file, const std::vector<Module>& modules,
                                 Version capability) {
  constexpr std::uint64_t kLeastBytes = 4U << 20U;
  std::uint64_t bytes = 0;
  for (const Module& module : modules)
    bytes += module.fate_on(capability) == Fate::kFromPtx ? module.size : 0;
  if (bytes < kLeastBytes || are_for_old_runtime(modules)) return false;
  const Linkage linkage = file.linkage();
  return file.section("__nv_managed_data__") == nullptr && !is_nvidia_library(linkage.soname) &&
         std::ranges::count(linkage.needed, std::string_view(kDriverSoname)) == 0;
}

std::vector<DeviceImage> common_images(const ElfFile& library) {
  const auto modules = read_modules(library, kSampledModules);
  std::map<DeviceImage, std::size_t> counts;
  for (const Module& module : modules) {
    for (const DeviceImage& image : std::set(module.images.begin(), module.images.end()))
      ++counts[image];
  }
  std::vector<DeviceImage> common;
  for (const auto& [image, count] : counts) {
    if (count * 4 > modules.size()) common.push_back(image);
  }
  return common;
}

}  // namespace cudnn_shim
