#include "shimcheck/compilers/installed.h"

#include "capability/elf/names.h"
#include "capability/gpu/gpu_traits.h"
#include "capability/search/tools.h"

namespace cudnn_shim::shimcheck {

// As `--version` prints it.
std::optional<Version> toolkit_of_compiler(const Path& file) {
  constexpr std::string_view kStart[] = {"Cuda compilation tools, release "};
  std::optional<Version> toolkit;
  try {
    find_texts(ElfFile(file), ".rodata", kStart, [&](std::string_view text, bool /*is_whole*/) {
      text.remove_prefix(kStart[0].size());
      if (!toolkit) toolkit = Version::parse(text.substr(0, text.find(',')));
    });
  } catch (const BadFile&) {
    // It is a script, or will not start.
  }
  return toolkit;
}

bool can_assemble_for(Version toolkit, Version capability, std::optional<Version> driver) {
  return knows_target(toolkit, capability) && (!driver || toolkit.major <= driver->major);
}

Path assembler_for(Version capability, std::optional<Version> driver,
                   const Environment& environment, const std::vector<Path>& first) {
  for (const Path& file : find_tools(kAssembler, environment, first)) {
    const std::optional<Version> toolkit = toolkit_of_compiler(file);
    if (toolkit && can_assemble_for(*toolkit, capability, driver)) return file;
  }
  return {};
}

}  // namespace cudnn_shim::shimcheck
