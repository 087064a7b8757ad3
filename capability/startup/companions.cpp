#include "capability/startup/companions.h"

#include <algorithm>
#include <charconv>

#include "capability/elf/names.h"
#include "capability/search/inspected_file.h"
#include "capability/search/places.h"
#include "capability/startup/static_copies.h"
#include "support/text.h"
#include "symbols/companions.h"

namespace cudnn_shim {
namespace {

// It names its toolkit as in "2.27.7+cuda12.9", and has that runtime inside.
bool needs_newer_driver(const ElfFile& file, const Machine& machine) {
  constexpr std::string_view kStart[] = {"+cuda"};
  int toolkit = 0;
  find_texts(file, ".rodata", kStart, [&](std::string_view text, bool /*is_whole*/) {
    std::from_chars(text.data() + kStart[0].size(), text.data() + text.size(), toolkit);
  });
  return machine.driver && machine.driver->major < toolkit;
}

}  // namespace

bool is_replaceable_companion(const std::string& soname) {
  const Companion* companion = companion_named(Path(soname).filename().native());
  return companion != nullptr && companion->is_replaceable;
}

std::string without_hash(const std::string& soname) {
  if (!is_replaceable_companion(soname) || soname.find('-') == std::string::npos ||
      soname.find('/') != std::string::npos)
    return soname;
  return std::string(companion_named(soname)->distribution.builds.front().soname);
}

std::string lack_of_code(const Path& file, const Machine& machine) {
  try {
    const std::vector<Module> modules = modules_with_kernels(ElfFile(file));
    for (const Gpu& gpu : machine.gpus) {
      if (Census(modules, gpu.capability).is_mostly_dead())
        return concat(file, " has no code for compute capability ", gpu.capability.short_text());
    }
  } catch (const BadFile&) {
    // Let the loader be the judge.
  }
  return {};
}

std::string refusal_of_gpus(const Path& file, const std::string& soname, const Machine& machine) {
  const Companion* companion = companion_named(soname);
  if (companion == nullptr || companion->refusal_of == nullptr) return {};
  try {
    const ElfFile elf(file);
    for (const Gpu& gpu : machine.gpus) {
      std::string refusal =
          companion->refusal_of(InspectedFile(elf, file, kAnyLibrary), gpu.capability);
      if (!refusal.empty()) return refusal;
    }
  } catch (const BadFile&) {
    // Let the loader be the judge.
  }
  return {};
}

bool can_replace(const Path& file, const Path& original, const Machine& machine) {
  if (!lack_of_code(file, machine).empty()) return false;
  try {
    const ElfFile replacement(file);
    if (needs_newer_driver(replacement, machine)) return false;
    if (original.empty()) return true;
    const std::string_view stem = companion_named(file.filename().native())->stem;
    return std::ranges::all_of(ElfFile(original).exported_names(), [&](const std::string& name) {
      return !name.starts_with(stem) || replacement.exports(name);
    });
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace cudnn_shim
