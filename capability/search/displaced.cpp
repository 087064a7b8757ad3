#include "capability/search/displaced.h"

#include <algorithm>

#include "capability/search/inspection.h"
#include "capability/search/places.h"
#include "capability/search/python_package.h"

namespace cudnn_shim {
namespace {

// Where `bundle` has moved the folder's files; empty if the folder is in no bundle.
Path originals_of(const Path& folder) {
  std::error_code error;
  const Path real = std::filesystem::canonical(folder, error);
  for (Path root = real; root.has_relative_path(); root = root.parent_path()) {
    const Path originals = root / kBundleFolder / "originals";
    if (std::filesystem::exists(originals, error)) return originals / real.lexically_relative(root);
  }
  return {};
}

// Those of a file that links the library come before those of its interpreter.
std::vector<Path> folders_of_program(const Process& process, const LibrarySearch& search,
                                     const std::vector<Place>& places, Generation generation) {
  const auto is_wanted = [generation](const std::string& soname) {
    const auto name = parse_library_name(soname);
    return name && name->generation == generation;
  };
  std::vector<Path> folders;
  for (const Path& object : process.loaded) {
    if (parse_library_name(object.filename().string())) continue;
    const Linkage& linkage = search.linkage_of(object);
    if (std::none_of(linkage.needed.begin(), linkage.needed.end(), is_wanted)) continue;
    folders.insert(folders.end(), linkage.rpath.begin(), linkage.rpath.end());
    folders.insert(folders.end(), linkage.runpath.begin(), linkage.runpath.end());
  }
  for (const Place& place : places) {
    if (place.is_hosts_own) folders.push_back(place.folder);
  }
  // A shim that was put in a library's place.
  folders.push_back(process.shim.parent_path());
  return folders;
}

std::vector<Path> folders_of_loader(const LibrarySearch& search, const Library& library) {
  std::vector<Path> folders = search.library_path();
  const std::vector<Path> cached = search.cached_folders_holding(library.file_prefix());
  folders.insert(folders.end(), cached.begin(), cached.end());
  folders.insert(folders.end(), search.system_folders().begin(), search.system_folders().end());
  return folders;
}

std::optional<Release> first_release_in(const std::vector<Path>& folders, Generation generation,
                                        const LibrarySearch& search) {
  DependencyCheck dependencies(search, {});
  for (const Path& folder : folders) {
    for (const Path& place : {folder, originals_of(folder)}) {
      if (place.empty()) continue;
      for (const Installation& installation : installations_in(place, *generation.library)) {
        if (installation.generation != generation || is_shim(installation.path())) continue;
        Candidate copy = inspect(installation, dependencies);
        if (!copy.version) copy.version = version_in_name(copy.path);
        if (copy.generation() == generation) return Release{copy.version, copy.cuda};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Displaced> find_displaced(const Settings& settings, const Process& process,
                                        Generation generation) {
  const Library& library = *generation.library;
  const LibrarySearch search(process);
  const std::vector<Place> places = places_to_search(settings, process, search, library);
  auto release =
      first_release_in(folders_of_program(process, search, places, generation), generation, search);
  const bool is_programs_own = release.has_value();
  if (!release) release = first_release_in(folders_of_loader(search, library), generation, search);
  if (!release) return std::nullopt;
  // The program would have refused that one, so it was built for another.
  for (const Path& package : packages_of_host(places)) {
    if (is_earlier_minor(release->version, oldest_release_for(package, library)))
      return std::nullopt;
  }
  return Displaced{*release, is_programs_own};
}

}  // namespace cudnn_shim
