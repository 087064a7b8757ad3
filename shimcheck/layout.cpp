#include "shimcheck/layout.h"

#include "capability/elf/elf_file.h"
#include "shimcheck/commands.h"
#include "support/program.h"
#include "support/text.h"
#include "symbols/catalogue.h"

// So that a masked parent cannot hide the GPU from us.
extern "C" [[gnu::visibility("default")]] const int cudnn_shim_marker[4] = {};

namespace cudnn_shim::shimcheck {

Path library_root() { return own_program().parent_path().parent_path() / SHIM_SUBDIR; }

Path installed_file(const Path& relative) {
  Path file = library_root() / relative;
  if (!std::filesystem::exists(file))
    throw UsageError(concat(
        file, " is missing; keep shimcheck's bin and lib folders together, or reinstall it"));
  return file;
}

Path backends_folder() { return Path(kBundleFolder) / "backends"; }
Path manifest_path() { return Path(kBundleFolder) / "manifest.json"; }

bool is_bundled(const Path& folder) {
  std::error_code error;
  return std::filesystem::exists(folder / manifest_path(), error);
}

Path bundle_around(const Path& file) {
  for (Path folder = file.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_bundled(folder)) return folder;
  }
  return {};
}

bool is_our_folder(const Path& folder) {
  const Path name = folder.filename();
  return name == kBundleFolder || name == kSupersededFolder ||
         (name == library_root().filename() && is_shim(folder / kOpenLibrary));
}

Path shim_file(Generation generation, std::string_view part) {
  return Path(generation.folder()) / generation.soname(part);
}

}  // namespace cudnn_shim::shimcheck
