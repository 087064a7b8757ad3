// A bundle's plan while it is made: which files are to be written, and what each brings with it.
#pragma once

#include <set>

#include "shimcheck/bundle/changes.h"
#include "shimcheck/bundle/request.h"

namespace cudnn_shim::shimcheck {

// How much of an earlier bundle is in the folder.
struct Remains {
  bool is_in_place = false;       // so the plan only shows what it lacks
  std::set<Path> left_over = {};  // or else, what has not been taken out with the rest
};

// Paths are relative to the bundle's folder, and a source to our installation.
class Draft {
 public:
  Draft(Path root, const Manifest& asked, Remains remains)
      : root_(std::move(root)), remains_(std::move(remains)), plan_{asked, {}, {}} {}

  const Path& root() const { return root_; }
  bool has(const Path& path) const { return plan_.manifest.has(path); }
  bool leads_to_shim(Path link, const Path& source) const;
  bool is_left_over(const Path& path) const { return remains_.left_over.contains(path); }

  // The first content for a path counts. A file that is there now is kept, by default among the
  // originals. Throws UsageError.
  void put(const Path& path, Content content, bool is_code, const Path& source = {},
           Path original = {});
  void put_library(const Path& path, const Path& source);
  // A file of the earlier bundle, which stays where it is.
  void put_left_over(const Path& path, std::string digest);
  void rewrite(const Path& path, std::string text) { plan_.edited_files[path] = std::move(text); }

  void search_for_backends_in(const Path& folder);
  const std::set<Path>& backend_folders() const { return backend_folders_; }
  // Those from which a library that has been put reads its settings.
  const std::set<Path>& settings_folders() const { return settings_folders_; }

  void note(std::string text) { plan_.notes.push_back(std::move(text)); }
  BundlePlan finish() { return std::move(plan_); }

 private:
  bool needs_label(const Path& path, const Path& source) const;
  void need_folder(const Path& path);
  Access access_for(const Path& path, bool is_code) const;

  Path root_;
  Remains remains_;
  BundlePlan plan_;
  std::set<Path> settings_folders_;
  std::set<Path> backend_folders_;
};

}  // namespace cudnn_shim::shimcheck
