#include "shimcheck/bundle/draft.h"

#include <algorithm>

#include "shimcheck/bundle/programs.h"
#include "shimcheck/commands.h"
#include "shimcheck/layout.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool is_present(const Path& file) { return fs::exists(fs::symlink_status(file)); }

}  // namespace

void Draft::need_folder(const Path& path) {
  auto& folders = plan_.manifest.folders;
  if (!is_in_bundle_folder(path) || path == kBundleFolder ||
      std::find(folders.begin(), folders.end(), path) != folders.end())
    return;
  need_folder(path.parent_path());
  folders.push_back(path);
}

// Whoever could use the file that was there, or else its folder, can use the new one.
Access Draft::access_for(const Path& path, bool is_code) const {
  const bool is_own = is_in_bundle_folder(path);
  if (!is_own && is_plain_file(root_ / path)) return Access::required_of(root_ / path);
  if (!is_own && path_inside(root_, fs::weakly_canonical(root_ / path)) && fs::exists(root_ / path))
    return Access::of(root_ / path);
  const Access folder = Access::of(is_own ? root_ : root_ / path.parent_path());
  return {is_code ? 0755U : 0644U, folder.owner, folder.group};
}

void Draft::put(const Path& path, Content content, bool is_code, const Path& source,
                Path original) {
  if (has(path)) return;
  if (original.empty() && is_present(root_ / path) && !is_left_over(path))
    original = Path(kBundleFolder) / "originals" / path;
  if (!original.empty() && is_present(root_ / original) && !remains_.is_in_place)
    throw UsageError(concat(root_ / original, " is in the way; move it elsewhere"));
  for (const Path& file : {path, original}) {
    if (file.has_parent_path()) need_folder(file.parent_path());
  }
  const bool is_copy_of_target = content.start == root_ / path && fs::is_symlink(root_ / path);
  plan_.manifest.files.push_back({path, original, content.digest(), source,
                                  is_copy_of_target ? Content{content.start}.digest() : ""});
  plan_.writings.push_back({std::move(content), access_for(path, is_code)});
}

void Draft::put_left_over(const Path& path, std::string digest) {
  plan_.manifest.files.push_back({path, {}, std::move(digest), {}});
  plan_.writings.push_back({{}, {}, true});
}

// Whether the same library already stands for another original, or for none.
bool Draft::needs_label(const Path& path, const Path& source) const {
  if (is_in_bundle_folder(path) || has(path)) return false;
  for (const Manifest::File& first : plan_.manifest.files) {
    if (first.source != source || is_in_bundle_folder(first.path)) continue;
    return first.original.empty() ? is_present(root_ / path)
                                  : !have_same_bytes(root_ / first.path, root_ / path);
  }
  return false;
}

void Draft::put_library(const Path& path, const Path& source) {
  const Path library = installed_file(source);
  put(path, needs_label(path, source) ? labelled(library, path) : Content{library}, true, source);
  if (source == kVariablesLibrary) return;
  const Path folder = is_in_bundle_folder(path) ? Path(kBundleFolder) : path.parent_path();
  settings_folders_.insert(folder);
  const auto name = parse_library_name(source.filename().string());
  const bool has_core = source == kOpenLibrary || source == kMaskLibrary || source == kCoreLibrary;
  if (name ? !name->library().shims_work_alone : !has_core)
    put_library(folder / kCoreLibrary, kCoreLibrary);
}

// An absolute link would be left behind when the folder is moved.
bool Draft::leads_to_shim(Path link, const Path& source) const {
  while (fs::is_symlink(link)) {
    if (fs::read_symlink(link).is_absolute() || !path_inside(root_, link)) return false;
    link = link.parent_path() / fs::read_symlink(link);
  }
  const auto& files = plan_.manifest.files;
  return std::any_of(files.begin(), files.end(), [&](const Manifest::File& file) {
    return file.path == path_inside(root_, link) && file.source == source;
  });
}

void Draft::search_for_backends_in(const Path& folder) {
  need_folder(folder);
  backend_folders_.insert(folder);
}

}  // namespace cudnn_shim::shimcheck
