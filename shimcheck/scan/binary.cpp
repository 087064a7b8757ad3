#include "shimcheck/scan/binary.h"

#include <algorithm>

#include "capability/elf/names.h"
#include "capability/startup/mentions.h"

namespace cudnn_shim::shimcheck {
namespace {

void note_file_names(const ElfFile& file, Binary& binary) {
  constexpr std::string_view kStarts[] = {"libcu", "libnv"};
  find_texts(file, ".rodata", kStarts, [&binary](std::string_view text, bool /*is_whole*/) {
    // A sentence, such as "libcudart.so bindings", opens nothing.
    if (text.find(' ') != std::string_view::npos) return;
    if (const auto name = parse_library_name(text); name && !name->library().is_opened_on_trial) {
      binary.mentions[&name->library()].libraries.emplace(text);
    } else if (is_nvidia_library(text)) {
      binary.nvidia_files.emplace(text);
    }
  });
}

void note_mentions(const ElfFile& file, Binary& binary) {
  for (const std::string& name : file.imported_names()) {
    for (auto& [library, mentions] : binary.mentions) {
      if (is_function_of(*library, name)) mentions.imports.insert(name);
    }
    binary.can_look_up = binary.can_look_up || name == "dlopen" || name == "dlsym";
    binary.can_start_others = binary.can_start_others || name.starts_with("exec") ||
                              name.starts_with("posix_spawn") || name == "fexecve" ||
                              name == "system" || name == "popen";
  }
  if (!binary.can_look_up) return;
  note_file_names(file, binary);
  for (auto& [library, mentions] : binary.mentions) {
    const bool has_copy =
        std::any_of(binary.copies.begin(), binary.copies.end(),
                    [own = library](const StaticCopy& copy) { return copy.library == own; });
    if (has_copy) mentions.libraries.clear();
    // A linked program's error messages name the functions too.
    if (!has_copy && mentions.imports.empty() && !library->is_opened_on_trial)
      mentions.functions = functions_named_in(file, *library);
  }
}

}  // namespace

bool is_judged_whole(const std::string& soname) {
  const auto name = parse_library_name(soname);
  return name && name->library().ptx_trust != PtxTrust::kIfComplete;
}

bool Binary::uses_cuda() const {
  const auto is_mentioned = [](const auto& entry) {
    return !entry.second.functions.empty() || !entry.second.libraries.empty();
  };
  return !modules.empty() || std::any_of(mentions.begin(), mentions.end(), is_mentioned) ||
         std::any_of(linkage.needed.begin(), linkage.needed.end(), is_nvidia_library);
}

Binary read_binary(const Path& path) {
  const ElfFile file(path);
  Binary binary;
  binary.path = path;
  for (const Library* library : catalogue()) binary.mentions[library] = {};
  binary.linkage = file.linkage();
  binary.is_program = file.section(".interp") != nullptr && binary.linkage.soname.empty();
  if (binary.linkage.soname.empty() && !binary.is_program) binary.linkage.soname = path.filename();
  // Tools leave a few bytes of padding.
  constexpr std::uint64_t kMoreThanPadding = 512;
  binary.holds_archive = file.section("pydata") != nullptr ||
                         (binary.is_program && file.appended_bytes() > kMoreThanPadding);
  binary.is_nvidias = is_nvidia_library(binary.linkage.soname);
  binary.is_shim = file.exports(kShimMarker);
  if (binary.is_shim || is_judged_whole(binary.linkage.soname)) return binary;
  binary.modules = modules_with_kernels(file);
  binary.objects = read_relocatable_objects(file);
  binary.copies = find_static_copies(file);
  if (!binary.is_nvidias) note_mentions(file, binary);
  return binary;
}

}  // namespace cudnn_shim::shimcheck
