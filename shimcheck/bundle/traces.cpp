#include "shimcheck/bundle/traces.h"

#include <algorithm>

#include "capability/elf/elf_file.h"
#include "shimcheck/bundle/texts.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/layout.h"
#include "support/settings_file.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// A python that was copied out of a bundle may still be led back to it.
bool reaches_a_bundle(const Path& file) {
  const Linkage linkage = linkage_or_nothing(file);
  const std::vector<Path>& folders = linkage.runpath.empty() ? linkage.rpath : linkage.runpath;
  return std::any_of(folders.begin(), folders.end(), [](const Path& folder) {
    return folder.filename() == kBundleFolder && is_bundled(folder.parent_path());
  });
}

bool is_trace(const Path& file) {
  if (file.filename() == kSettingsFileName) {
    const std::vector<std::string> beside = names_in(file.parent_path(), "lib");
    return is_our_settings_file(start_of_text(file)) &&
           std::any_of(beside.begin(), beside.end(),
                       [&file](const auto& name) { return is_shim(file.parent_path() / name); });
  }
  if (file.extension() == ".real")
    return is_our_launcher(start_of_text(Path(file).replace_extension()));
  return may_be_binary(file) && links_bundle_folder(file) && !reaches_a_bundle(file);
}

}  // namespace

std::vector<Path> files_of_application(const Path& root) {
  std::vector<Path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(root, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_symlink(ignored)) continue;
    if (entry->is_regular_file(ignored)) {
      files.push_back(entry->path().lexically_relative(root));
    } else if (is_our_folder(entry->path()) || is_bundled(entry->path())) {
      entry.disable_recursion_pending();
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

bool may_be_binary(const Path& file) {
  std::error_code error;
  return !file.has_extension() || file.filename().string().find(".so") != std::string::npos ||
         (fs::status(file, error).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

std::optional<Path> trace_of_bundle(const Path& root) {
  for (const Path& file : files_of_application(root)) {
    if (is_trace(root / file)) return file;
  }
  return std::nullopt;
}

}  // namespace cudnn_shim::shimcheck
