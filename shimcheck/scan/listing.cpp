#include "shimcheck/scan/listing.h"

#include <algorithm>
#include <set>

#include "capability/search/python_package.h"
#include "shimcheck/commands.h"
#include "shimcheck/layout.h"
#include "shimcheck/programs.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// Most of an environment's files, and of a data set's, which then need not be opened.
bool is_plainly_no_binary(const Path& file) {
  static const std::set<std::string> extensions = {
      ".py",  ".pyc",  ".pyi", ".h",     ".hpp", ".cuh", ".txt",  ".json", ".html", ".xml",
      ".csv", ".a",    ".o",   ".debug", ".png", ".jpg", ".jpeg", ".bmp",  ".tif",  ".tiff",
      ".wav", ".flac", ".mp3", ".mp4",   ".npy", ".npz", ".dcm",  ".mat"};
  return extensions.contains(to_lower(file.extension().native()));
}

// The folders that a file in site-packages adds to Python's path, as `pip install -e` writes them.
std::vector<Path> folders_named_by(const Path& file) {
  const std::string name = file.filename();
  const bool is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
  if ((!is_finder && !name.ends_with(".pth") && !name.ends_with(".egg-link")) ||
      package_around(file) != file.lexically_normal())
    return {};
  std::vector<Path> folders;
  for (const std::string& line : split(start_of_text(file), "\r\n")) {
    if (!is_finder && line != ".") folders.push_back(file.parent_path() / trim(line));
    for (const std::string& text :
         split(is_finder && line.starts_with("MAPPING") ? line : "", "'\"")) {
      if (text.starts_with('/')) folders.emplace_back(text);
    }
  }
  return folders;
}

class Lister {
 public:
  explicit Lister(ListingOptions options) : options_(options) {}

  Listing list(const std::vector<Path>& folders) {
    for (const Path& folder : folders) enter_if_elsewhere(folder);
    const std::set<Path> given(folders.begin(), folders.end());
    while (!pending_.empty()) {
      const Path folder = std::move(pending_.back());
      pending_.pop_back();
      if (!options_.enters_bundles && !given.contains(folder) && is_bundled(folder)) {
        result_.inner_bundles.push_back(folder);
        continue;
      }
      std::error_code error;
      for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
           entry.increment(error))
        take(*entry);
      if (error && given.contains(folder))
        throw UsageError(
            concat("cannot read ", folder, ": ", error.message(), "; check its permissions"));
      if (error) result_.unreadable.emplace_back(folder, error);
    }
    std::sort(result_.files.begin(), result_.files.end());
    return std::move(result_);
  }

 private:
  bool is_elsewhere(const Path& real) const {
    for (Path folder = real; folder.has_relative_path(); folder = folder.parent_path()) {
      if (tops_.contains(folder)) return false;
    }
    return real.has_relative_path() || tops_.empty();
  }

  void enter_if_elsewhere(const Path& folder) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    if (!fs::is_directory(real, error) || !is_elsewhere(real)) return;
    tops_.insert(real);
    pending_.push_back(folder);
  }

  void take(const fs::directory_entry& entry) {
    std::error_code error;
    const Path& path = entry.path();
    const std::string name = path.filename();
    const bool is_link = entry.is_symlink(error);
    if (entry.is_directory(error)) {
      // A toolkit's stubs are only for linking against.
      if (is_our_folder(path) || name == "stubs" || tops_.contains(path)) return;
      if (!is_link) return pending_.push_back(path);
      // Any other link may well lead to a data set.
      if (!package_around(path).empty() || name == "bin" || name.starts_with("lib") ||
          fs::exists(path / "bin", error) || fs::exists(path / "lib", error)) {
        enter_if_elsewhere(path);
      } else if (is_elsewhere(fs::canonical(path, error))) {
        result_.unfollowed_links.push_back(path);
      }
      return;
    }
    if (!entry.is_regular_file(error)) return;
    for (const Path& folder :
         options_.follows_editable_installs ? folders_named_by(path) : std::vector<Path>())
      enter_if_elsewhere(folder.lexically_normal());
    if (is_plainly_no_binary(path)) return;
    const bool is_library = name.find(".so") != std::string::npos;
    if (is_library) result_.libraries.push_back(path);
    if (!is_link) return result_.files.push_back(path);
    const Path real = fs::canonical(path, error);
    // A program finds its libraries from its real place. A python stands for its packages.
    if (is_elsewhere(real) && !is_python(path)) result_.files.push_back(is_library ? path : real);
  }

  ListingOptions options_;
  std::set<Path> tops_;
  std::vector<Path> pending_;
  Listing result_;
};

}  // namespace

Listing list_files(const std::vector<Path>& folders, ListingOptions options) {
  return Lister(options).list(folders);
}

}  // namespace cudnn_shim::shimcheck
