#include "capability/search/discovery.h"

#include <algorithm>

#include "capability/search/inspection.h"
#include "capability/search/python_package.h"
#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {
namespace {

// The library's real files that are in memory.
std::vector<Path> loaded_files(const Process& process, const Library& library) {
  std::vector<Path> files;
  for (const Path& object : process.loaded) {
    if (object.filename().string().starts_with(library.file_prefix()) && !is_shim(object))
      files.push_back(object);
  }
  return files;
}

// Parts find each other by soname, and the first copy of a soname wins for the whole process.
void note_loaded(const Installation& installation, const std::vector<Path>& loaded,
                 Candidate& candidate) {
  for (const Path& file : loaded) {
    const auto name = parse_library_name(file.filename().string());
    if (installation.contains(file)) {
      candidate.loaded = true;
    } else if (candidate.defect.empty() && name && !name->part.empty() && !name->is_renamed &&
               name->generation == installation.generation && installation.is_split()) {
      candidate.defect =
          concat("cannot be mixed with ", file, ", which this process has already loaded");
    }
  }
}

std::vector<Installation> installations_at(const Place& place, const Path& named_file,
                                           const Library& library) {
  std::vector<Installation> found = installations_in(place.folder, library);
  const auto is_named = [&](const Installation& each) { return each.contains(named_file); };
  // A named file may be called anything.
  if (place.named && !named_file.empty() && std::none_of(found.begin(), found.end(), is_named)) {
    const std::string soname = linkage_or_nothing(named_file).soname;
    for (Installation& each : found) {
      // Some packages ship libcudnn.so as a copy, not a link.
      if (each.main.filename() == soname && each.is_split()) {
        each.main = named_file;
        return found;
      }
    }
    found.push_back({named_file, {}, {}, {&library}});
  }
  return found;
}

}  // namespace

Discovery discover(const Settings& settings, const Process& process, const Library& library) {
  const LibrarySearch search(process);
  Discovery discovery{places_to_search(settings, process, search, library), {}};

  DependencyCheck dependencies(search, discovery.places);
  const std::vector<Path> loaded = loaded_files(process, library);
  std::error_code error;
  const std::string named_path = settings.backend_of(library).path;
  const Path named_file = std::filesystem::is_directory(named_path, error) ? "" : named_path;
  std::optional<Version> oldest_wanted;
  for (const Path& package : packages_of_host(discovery.places)) {
    if (library.can_show != nullptr)
      oldest_wanted = std::max(oldest_wanted, oldest_release_for(package, library));
  }

  for (const Place& place : discovery.places) {
    for (const Installation& installation : installations_at(place, named_file, library)) {
      const bool named = place.named && (named_file.empty() || installation.contains(named_file));
      if (!named && installation.contains(process.shim) && is_shim(installation.path())) continue;
      Candidate candidate = inspect(installation, dependencies);
      candidate.origin = place.origin;
      candidate.named = named;
      candidate.is_hosts_own = place.is_hosts_own;
      candidate.is_too_old_for_host = is_earlier_minor(candidate.version, oldest_wanted);
      note_loaded(installation, loaded, candidate);
      for (const Path& file : candidate.libraries) {
        if (candidate.defect.empty() && !candidate.loaded)
          candidate.defect = objection_to(place, file);
      }
      discovery.candidates.push_back(std::move(candidate));
    }
  }
  return discovery;
}

}  // namespace cudnn_shim
