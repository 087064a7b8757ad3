#include "shimcheck/bundle/changes.h"

#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {
namespace {

Path own(const std::string& name) { return Path(kBundleFolder) / name; }
Path manifest_path() { return own("manifest.json"); }
Path staged_manifest() { return own("staged-manifest"); }
Path staged(std::size_t index) { return own(concat("staged-", index)); }

bool is_ours(const ConfinedFolder& folder, const Manifest::File& file) {
  const auto bytes = folder.read(file.path);
  return bytes && digest_of(*bytes) == file.digest;
}

Path set_aside(const ConfinedFolder& folder, const Path& path) {
  Path kept = concat(path, ".changed");
  while (folder.has(kept)) kept += "~";
  folder.rename(path, kept);
  return kept;
}

}  // namespace

std::optional<Manifest> read_manifest(const ConfinedFolder& folder) {
  if (!folder.has(manifest_path())) return std::nullopt;
  try {
    return Manifest::parse(folder.read(manifest_path()).value_or(""));
  } catch (const BadFile& problem) {
    throw UsageError(concat(folder.root() / manifest_path(), " ", problem.what()));
  }
}

bool is_whole(const ConfinedFolder& folder, const Manifest& manifest) {
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const Manifest::File& file = manifest.files[i];
    const bool is_there = file.source.empty() ? folder.has(file.path) : is_ours(folder, file);
    if (!is_there || folder.has(staged(i)) ||
        (!file.original.empty() && !folder.has(file.original)))
      return false;
  }
  return true;
}

void apply(const ConfinedFolder& folder, const Plan& plan) {
  const Manifest& manifest = plan.manifest;
  const std::string text = manifest.text();
  folder.make_folder(kBundleFolder);
  folder.remove(staged_manifest());
  folder.create(staged_manifest(), text, 0644);
  folder.rename(staged_manifest(), manifest_path());
  // All that takes space comes before the program's own files are touched.
  for (const Path& path : manifest.folders) folder.make_folder(path);
  for (std::size_t i = 0; i < manifest.files.size(); ++i)
    folder.create(staged(i), plan.contents[i].bytes, plan.contents[i].mode);
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    const Manifest::File& file = manifest.files[i];
    if (!file.original.empty()) folder.rename(file.path, file.original);
    folder.rename(staged(i), file.path);
  }
}

std::vector<Path> undo(const ConfinedFolder& folder, const Manifest& manifest) {
  std::vector<Path> kept;
  for (std::size_t i = manifest.files.size(); i-- > 0;) {
    const Manifest::File& file = manifest.files[i];
    folder.remove(staged(i));
    // With no original in store, it was never moved or is back already.
    if (!file.original.empty() && !folder.has(file.original)) continue;
    if (folder.has(file.path) && !is_ours(folder, file))
      kept.push_back(set_aside(folder, file.path));
    if (file.original.empty()) folder.remove(file.path);
    if (!file.original.empty()) folder.rename(file.original, file.path);
  }
  for (std::size_t i = manifest.folders.size(); i-- > 0;)
    folder.remove_folder_if_empty(manifest.folders[i]);
  folder.remove(staged_manifest());
  folder.remove(manifest_path());
  folder.remove_folder_if_empty(kBundleFolder);
  return kept;
}

}  // namespace cudnn_shim::shimcheck
