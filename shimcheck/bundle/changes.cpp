#include "shimcheck/bundle/changes.h"

#include <sys/stat.h>

#include <algorithm>

#include "shimcheck/bundle/texts.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/commands.h"
#include "support/settings_file.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

// A folder of originals is as open as the one that they came from.
Access access_for_folder(const Path& root, const Path& folder) {
  const Path mirrored = folder.lexically_relative(Path(kBundleFolder) / "originals");
  Access access = Access::of(*mirrored.begin() == ".." ? root : root / mirrored);
  // The shim takes neither settings nor backends from a folder that everyone can change.
  access.mode &= ~static_cast<unsigned>(S_IWOTH);
  return access;
}

void refuse_if_lacking(const Path& file, const Access& access, const std::string& lacking) {
  if (access.is_required && !lacking.empty())
    throw UsageError(concat("the file that replaces ", file, " cannot be given its ", lacking,
                            ". Let that file's owner or root run this, or bundle a copy of the "
                            "folder that is your own"));
}

// Some packagers replace all but one of several equal files by links.
bool is_link_to_twin(const Path& root, const Manifest::File& file) {
  std::error_code error;
  return (file.original.empty() || is_plain_file(root / file.original)) &&
         has_digest(std::filesystem::canonical(root / file.path, error), file.digest);
}

}  // namespace

Path staged_file(std::size_t index) { return Path(kBundleFolder) / concat("staged-", index); }
Path unfinished_file() { return Path(kBundleFolder) / "staged-manifest"; }

std::optional<Manifest> read_manifest(const ConfinedFolder& folder) {
  if (!folder.has(manifest_path())) return std::nullopt;
  try {
    const BinaryFile file(folder.root() / manifest_path());
    return Manifest::parse(file.read_bytes(0, std::min(file.size(), Manifest::kLargest + 1)));
  } catch (const BadFile& problem) {
    throw UsageError(concat(folder.root() / manifest_path(), " ", problem.what()));
  }
}

bool is_settings_file(const Path& path) { return path.filename() == kSettingsFileName; }

FileState state_of(const ConfinedFolder& folder, const Manifest::File& file) {
  if (!folder.has(file.path)) return FileState::kGone;
  const Path path = folder.root() / file.path;
  const bool is_link = is_symlink(path);
  if (is_link ? is_link_to_twin(folder.root(), file) : has_digest(path, file.digest))
    return FileState::kOurs;
  if (!is_link && (file.source.empty() ? has_our_links(path) : is_our_library(path)))
    return FileState::kProcessed;
  const bool is_edited = is_in_bundle_folder(file.path) || is_settings_file(path) ||
                         (!is_link && is_our_launcher(start_of_text(path)));
  return is_edited ? FileState::kEdited : FileState::kTheirs;
}

bool is_whole(const ConfinedFolder& folder, const Manifest& manifest) {
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const Manifest::File& file = manifest.files[i];
    const FileState state = state_of(folder, file);
    const bool is_there =
        state == FileState::kOurs || (state == FileState::kEdited && file.source.empty());
    if (!is_there || folder.has(staged_file(i)) ||
        (!file.original.empty() && !folder.has(file.original)))
      return false;
  }
  return true;
}

bool was_interrupted(const ConfinedFolder& folder, const Manifest& manifest) {
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    if (folder.has(staged_file(i))) return true;
  }
  return false;
}

std::string write_whole(const ConfinedFolder& folder, const Path& path, const Content& content,
                        const Access& access) {
  folder.remove(unfinished_file());
  std::string lacking = folder.create(unfinished_file(), content, access);
  folder.rename(unfinished_file(), path);
  return lacking;
}

void check_access(const ConfinedFolder& folder, const Path& path, const Access& access) {
  folder.remove(unfinished_file());
  const std::string lacking = folder.create(unfinished_file(), {}, access);
  folder.remove(unfinished_file());
  refuse_if_lacking(folder.root() / path, access, lacking);
}

void apply(const ConfinedFolder& folder, const BundlePlan& plan) {
  const Manifest& manifest = plan.manifest;
  const Access own = access_for_folder(folder.root(), kBundleFolder);
  const std::string text = manifest.text();
  folder.make_folder(kBundleFolder, own);
  // Only the earlier manifest tells which of their lines are outdated.
  for (const auto& [path, edited] : plan.edited_files)
    write_whole(folder, path, {.end = edited}, Access::of(folder.root() / path));
  write_whole(folder, manifest_path(), {.end = text}, {0644, own.owner, own.group});
  // All that takes space, or may be refused, comes before the program's own files are touched.
  for (const Path& path : manifest.folders)
    folder.make_folder(path, access_for_folder(folder.root(), path));
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const auto& [content, access, is_there] = plan.writings[i];
    if (!is_there)
      refuse_if_lacking(folder.root() / manifest.files[i].path, access,
                        write_whole(folder, staged_file(i), content, access));
  }
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const Manifest::File& file = manifest.files[i];
    if (!file.original.empty()) folder.rename(file.path, file.original);
    if (!plan.writings[i].is_there) folder.rename(staged_file(i), file.path);
  }
}

void finish_backends(const ConfinedFolder& folder, const Manifest& manifest) {
  std::vector<std::size_t> absent;
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const Path& path = manifest.files[i].path;
    if (is_carried_backend(path) && !folder.has(path)) absent.push_back(i);
  }
  const auto is_staged = [&](std::size_t i) {
    return has_digest(folder.root() / staged_file(i), manifest.files[i].digest);
  };
  if (!std::all_of(absent.begin(), absent.end(), is_staged)) return;
  for (const std::size_t i : absent) folder.rename(staged_file(i), manifest.files[i].path);
}

void remove_manifest(const ConfinedFolder& folder) {
  folder.remove(unfinished_file());
  folder.remove(manifest_path());
  folder.remove_folder_if_empty(kBundleFolder);
}

}  // namespace cudnn_shim::shimcheck
