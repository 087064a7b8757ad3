#include "capability/search/dependencies.h"

#include <algorithm>

#include "support/text.h"
#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

std::string remedy_for_old(const std::string& soname) {
  return soname.starts_with("libstdc++") ? "put a newer libstdc++.so.6 in LD_PRELOAD"
                                         : "install a build for this system";
}

// The candidate's own folder, and its neighbours in a wheel.
std::vector<Path> folders_beside(const Path& home, const Library& library) {
  std::vector<Path> folders{home};
  const Path packages = home / "../..";
  for (const Path in_wheel : library.wheel_folders) {
    const Path below = in_wheel.lexically_relative("nvidia");
    if (*below.begin() != "..") folders.push_back(packages / below);
  }
  return folders;
}

bool is_among(const std::vector<Path>& files, const Path& file) {
  return std::find(files.begin(), files.end(), file) != files.end();
}

// A part must be of its main file's release, so the one beside that comes before the loader's
// choice.
Path part_beside(const Path& main, const std::string& soname) {
  const auto own = parse_library_name(main.filename().string());
  const auto part = parse_library_name(soname);
  if (!own || !part || own->generation != part->generation) return {};
  Path file = find_in_folders(soname, {main.parent_path()});
  return is_shim(file) ? Path() : file;
}

}  // namespace

// A named backend vouches for what lies beside it, and for its neighbours unless they are more open
// than it is.
std::string DependencyCheck::objection_to_dependency(const Path& file,
                                                     const Candidate& candidate) const {
  const Path home = candidate.path.parent_path();
  const auto holds_it = [&](const Path& folder) { return same_file(folder, file.parent_path()); };
  for (const Place& place : places_) {
    if (!place.named) continue;
    const std::vector<Path> beside = folders_beside(home, *candidate.library);
    if (holds_it(place.folder) || (same_file(place.folder, home) && is_writable_by_all(home) &&
                                   std::any_of(beside.begin(), beside.end(), holds_it)))
      return {};
  }
  return places_.empty() ? "" : places_.front().trust->objection(file);
}

DependencyCheck::Location DependencyCheck::locate(const std::string& soname,
                                                  const Linkage& requester,
                                                  const Candidate& candidate) const {
  // What has shims is always opened by its path, because one may take its name at any time.
  const bool may_be_ours = parse_library_name(soname).has_value();
  Location location;
  const auto is_fit = [&](const Path& file, bool is_judged) {
    if (file.empty() || (may_be_ours && is_shim(file))) return false;
    const std::string objection = is_judged ? objection_to_dependency(file, candidate) : "";
    if (location.objection.empty()) location.objection = objection;
    return objection.empty();
  };
  // The loader's own choice comes first: forcing another copy could break the host's use of it.
  // What is loaded, and what the whole process takes as its driver or C++ runtime, is not our
  // choice.
  const Path found = search_.find(soname, requester);
  const bool is_the_systems = soname == kDriverSoname || !is_nvidia_library(soname);
  const bool is_given =
      search_.is_loaded(soname) || (is_the_systems && found == search_.find(soname, {}));
  if (is_fit(found, !is_given)) return {found, may_be_ours};
  std::vector<Path> folders = folders_beside(candidate.path.parent_path(), *candidate.library);
  for (const Place& place : places_) folders.push_back(place.folder);
  for (const Path& folder : folders) {
    if (const Path file = find_in_folders(soname, {folder}); is_fit(file, true))
      return {file, true};
  }
  return location;
}

// Its own dependencies come first: the loader may not find them, or may find a shim.
void DependencyCheck::preload(const Path& file, std::vector<Path>& chain, Candidate& candidate) {
  if (is_among(candidate.dependencies, file) || is_among(chain, file)) return;
  const std::string soname = linkage_or_nothing(file).soname;
  if (!soname.empty() && !(search_.is_loaded(soname) && search_.find(soname, {}) == file)) {
    chain.push_back(file);
    try {
      check_needs(ElfFile(file), chain, candidate);
    } catch (const BadFile& problem) {
      throw BadFile(concat("needs ", file, ", which ", problem.what()));
    }
    chain.pop_back();
  }
  candidate.dependencies.push_back(file);
}

bool DependencyCheck::defines(const Path& library, const std::string& version) {
  const auto [entry, is_new] = versions_.try_emplace(library);
  std::vector<std::string>& defined = entry->second;
  try {
    if (is_new) defined = ElfFile(library).defined_versions();
  } catch (const BadFile&) {
    // A loaded library's file may have been replaced since. Let dlopen be the judge.
  }
  return defined.empty() || std::find(defined.begin(), defined.end(), version) != defined.end();
}

void DependencyCheck::check_linked(const ElfFile& library, Candidate& candidate) {
  std::vector<Path> chain;
  check_needs(library, chain, candidate);
}

void DependencyCheck::check_needs(const ElfFile& library, std::vector<Path>& chain,
                                  Candidate& candidate) {
  const Linkage linkage = library.linkage();
  const std::vector<VersionNeed> needs = library.version_needs();
  for (const std::string& soname : linkage.needed) {
    const auto name = parse_library_name(soname);
    if ((name && &name->library() == candidate.library) || soname.starts_with("ld-linux")) continue;
    Location location{chain.empty() ? Path() : part_beside(chain.back(), soname), true};
    if (!location.file.empty())
      location.objection = objection_to_dependency(location.file, candidate);
    if (location.file.empty()) location = locate(soname, linkage, candidate);
    const Path& found = location.file;
    if (!location.objection.empty())
      throw BadFile(concat("needs ", soname, ", but ", location.objection));
    if (found.empty())
      throw BadFile(concat("needs ", soname, ", which is not installed; install it"));
    for (const VersionNeed& need : needs) {
      if (need.library == soname && !defines(found, need.version)) {
        candidate.needs_newer_libstdcxx = soname.starts_with("libstdc++");
        throw BadFile(
            concat("needs ", need.version, ", which ", found, " lacks; ", remedy_for_old(soname)));
      }
    }
    if (is_nvidia_library(soname) && soname != kDriverSoname) candidate.companions.insert(found);
    if (location.is_opened_by_path) preload(found, chain, candidate);
  }
}

bool DependencyCheck::check_opened(const std::string& soname, const Linkage& requester,
                                   Candidate& candidate) const {
  const auto [file, is_opened_by_path, objection] = locate(soname, requester, candidate);
  // The candidate asks the loader, which would give it the file that was refused here.
  if (!objection.empty() && !search_.find(soname, requester).empty())
    throw BadFile(concat("opens ", soname, ", but ", objection));
  if (is_opened_by_path && !is_among(candidate.late_dependencies, file))
    candidate.late_dependencies.push_back(file);
  if (!file.empty()) candidate.companions.insert(file);
  return !file.empty();
}

}  // namespace cudnn_shim
