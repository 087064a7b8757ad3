#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "capability/elf/elf_file.h"
#include "shimcheck/bundle/changes.h"
#include "shimcheck/bundle/earlier_releases.h"
#include "shimcheck/bundle/traces.h"
#include "shimcheck/bundle/unlinking.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

class Undoer {
 public:
  Undoer(const ConfinedFolder& folder, const Manifest& manifest, const std::set<Path>& spared)
      : folder_(folder), root_(folder.root()), manifest_(manifest), spared_(spared) {}

  Undone run() {
    // This also refuses a path that leads outside, before anything is changed.
    for (const Manifest::File& file : manifest_.files) {
      const FileState state = state_of(folder_, file);
      if (state != FileState::kOurs) gone_.insert(file.path);
      if (state == FileState::kProcessed) processed_.insert(file.path);
      if (!file.original.empty()) folder_.has(file.original);
    }
    undo_copies();
    // A link is known by the file that it leads to, so links go first.
    std::vector<std::size_t> order(manifest_.files.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::stable_partition(order.begin(), order.end(), [this](std::size_t i) {
      return fs::is_symlink(root_ / manifest_.files[i].path);
    });
    for (const std::size_t i : order) {
      if (!spared_.contains(manifest_.files[i].path)) undo_file(manifest_.files[i], staged_file(i));
      folder_.remove(staged_file(i));
    }
    folder_.remove(unfinished_file());
    for (std::size_t i = manifest_.folders.size(); i-- > 0;)
      folder_.remove_folder_if_empty(manifest_.folders[i]);
    return std::move(result_);
  }

 private:
  // A zip file turns links into copies, and a component may have been moved or copied, even into
  // the place of another.
  void undo_copies() {
    if (manifest_.files.empty()) return;
    std::set<std::string> sizes;
    std::set<Path> listed = spared_;
    for (const Manifest::File& file : manifest_.files) {
      if (!is_in_bundle_folder(file.path))
        sizes.insert(file.digest.substr(0, file.digest.find('-')));
      listed.insert(file.original);
      if (!gone_.contains(file.path)) listed.insert(file.path);
    }
    for (const Path& path : files_of_application(root_)) {
      if (listed.contains(path)) continue;
      std::error_code error;
      const Path whole = root_ / path;
      if (sizes.contains(concat(fs::file_size(whole, error))) &&
          undo_copy(path, [&](const auto& file) { return has_digest(whole, file.digest); }))
        continue;
      if (processed_.contains(path) || !may_be_binary(whole)) continue;
      if (links_bundle_folder(whole)) unlink_program(path);
      if (parse_library_name(path.filename().string()) && is_shim(whole)) undo_processed_copy(path);
    }
  }

  // With no digest to go by, only one that can be told from a shim that was copied in by hand.
  void undo_processed_copy(const Path& copy) {
    const std::string soname = linkage_or_nothing(root_ / copy).soname;
    undo_copy(copy, [&](const Manifest::File& file) {
      return file.source.filename() == soname && !file.original.empty() &&
             gone_.contains(file.path) &&
             (file.path.filename() == copy.filename() ||
              file.path.parent_path() == copy.parent_path());
    });
  }

  using Likeness = std::function<bool(const Manifest::File&)>;

  // Many entries can be like it. It was copied from one of the nearest.
  std::vector<const Manifest::File*> sources_of(const Path& copy, const Likeness& is_like) const {
    std::vector<const Manifest::File*> best;
    std::tuple<bool, bool, bool, bool> best_merit;
    for (const Manifest::File& file : manifest_.files) {
      const bool is_beside = file.path.parent_path() == copy.parent_path();
      const bool has_its_name = file.path.filename() == copy.filename();
      const std::tuple merit(is_beside, gone_.contains(file.path), has_its_name,
                             !file.original.empty());
      const bool is_possible =
          !is_in_bundle_folder(file.path) && (is_beside || has_its_name || !file.original.empty());
      if (!is_possible || merit < best_merit || !is_like(file)) continue;
      if (merit > best_merit) best.clear();
      best.push_back(&file);
      best_merit = merit;
    }
    return best;
  }

  // False if it is no copy.
  bool undo_copy(const Path& copy, const Likeness& is_like) {
    const auto sources = sources_of(copy, is_like);
    if (!sources.empty()) restore_copy(copy, sources);
    return !sources.empty();
  }

  void restore_copy(const Path& copy, const std::vector<const Manifest::File*>& sources) {
    const Manifest::File* file = sources.front();
    if (file->original.empty()) return folder_.remove(copy);
    // A launcher's program lies beside it, and was moved or copied with it.
    const Path program = copy.parent_path() / file->original.filename();
    if (!is_in_bundle_folder(file->original) && copy.filename() == file->path.filename() &&
        folder_.has(program))
      return folder_.rename(program, copy);
    std::error_code error;
    const Path original = root_ / file->original;
    if (!fs::is_regular_file(original, error)) return do_without_original(copy);
    // Stripping removes a shim's label, and a guess could put another release in its place.
    for (const Manifest::File* other : std::span(sources).subspan(1)) {
      if (have_same_bytes(original, root_ / other->original)) continue;
      result_.notes.push_back(concat(copy, " may be a copy of ", file->path, " or of ", other->path,
                                     ", whose originals differ. Copy the right one over it"));
      return result_.stuck.push_back(copy);
    }
    write_whole(folder_, copy, {original}, Access::of(original));
  }

  void do_without_original(const Path& path) {
    if (has_our_links(root_ / path)) return unlink_program(path);
    result_.stuck.push_back(path);
  }

  void unlink_program(const Path& path) {
    write_whole(folder_, path, without_our_links(root_ / path), Access::of(root_ / path));
    result_.notes.push_back(
        concat(path, " keeps any change made to it after bundling, and no longer links the shim"));
  }

  // The staged file is there for as long as the path may be empty by our own doing.
  void undo_file(const Manifest::File& file, const Path& staged) {
    FileState state = state_of(folder_, file);
    const bool has_original = !file.original.empty();
    const bool is_ours = state == FileState::kOurs || state == FileState::kProcessed;
    // With no original in store, it was never moved, is back already, or has been lost.
    if (has_original && !folder_.has(file.original)) {
      if (is_ours && !folder_.has(staged)) do_without_original(file.path);
      return;
    }
    if (state == FileState::kProcessed && has_change_to_keep(file)) {
      unlink_program(file.path);
      return supersede(file);
    }
    if (state == FileState::kEdited) {
      if (!folder_.has(staged)) folder_.create(staged, {}, {0600, geteuid(), getegid()});
      const Path kept = is_carried_backend(file.path) ? place_aside(file.path)
                                                      : unused_name(concat(file.path, ".changed"));
      folder_.rename(file.path, kept);
      result_.notes.push_back(concat("A file that was changed after bundling is kept as ", kept));
      state = FileState::kGone;
    }
    const bool is_free = is_ours || (state == FileState::kGone && folder_.has(staged));
    if (is_free && has_original) return restore(file);
    if (is_free) return folder_.remove(file.path);
    if (has_original) supersede(file);
  }

  // Such as an interpreter or a folder that patchelf has set, without which it may not start.
  bool has_change_to_keep(const Manifest::File& file) const {
    return file.source.empty() && !file.original.empty() &&
           !fs::is_symlink(root_ / file.original) &&
           !is_stripped_copy(root_ / file.path, root_ / file.original);
  }

  // What chmod, setfacl or setcap did to our file was meant for the application's.
  void restore(const Manifest::File& file) {
    const Access access = Access::of(root_ / file.path);
    if (earlier_releases::has_copied_access(manifest_) && is_plain_file(root_ / file.path) &&
        access.owner == Access::of(root_ / file.original).owner)
      folder_.add_access(file.original, access);
    folder_.rename(file.original, file.path);
  }

  bool has_copy(const Path& original) {
    if (!by_size_) {
      by_size_.emplace();
      std::error_code error;
      for (const Path& path : files_of_application(root_))
        by_size_->emplace(fs::file_size(root_ / path, error), path);
    }
    std::error_code error;
    const auto [first, last] = by_size_->equal_range(fs::file_size(root_ / original, error));
    return std::any_of(first, last, [&](const auto& other) {
      return other.second != original && have_same_bytes(root_ / original, root_ / other.second);
    });
  }

  // Without the bundle, the update would have deleted it.
  void supersede(const Manifest::File& file) {
    if (fs::is_symlink(root_ / file.original) || has_copy(file.original))
      return folder_.remove(file.original);
    const Path kept = place_aside(file.path);
    folder_.rename(file.original, kept);
    result_.notes.push_back(concat(file.path,
                                   " was changed or removed after bundling, and stays so. What was "
                                   "there before is kept as ",
                                   kept, "; keep that until you have seen the application work"));
  }

  Path place_aside(const Path& path) const {
    const Access root = Access::of(root_);
    folder_.make_folder(kSupersededFolder, {0700, root.owner, root.group});
    return unused_name(kSupersededFolder / path.filename());
  }

  Path unused_name(Path path) const {
    while (folder_.has(path)) path += "~";
    return path;
  }

  const ConfinedFolder& folder_;
  const Path& root_;
  const Manifest& manifest_;
  const std::set<Path>& spared_;
  std::set<Path> gone_;  // the places that no longer hold what we put there
  std::set<Path> processed_;
  std::optional<std::multimap<std::uintmax_t, Path>> by_size_;
  Undone result_;
};

}  // namespace

Undone undo(const ConfinedFolder& folder, const Manifest& manifest, const std::set<Path>& spared) {
  return Undoer(folder, manifest, spared).run();
}

}  // namespace cudnn_shim::shimcheck
