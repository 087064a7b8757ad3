// The folders in which a backend is looked for.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "capability/search/library_search.h"
#include "support/settings.h"
#include "support/trust.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {

struct Place {
  Path folder;
  std::string origin;  // why it is searched, for messages
  bool named = false;  // as the backend, in the settings
  bool is_hosts_own = false;
  std::shared_ptr<const Trust> trust{};  // one for all the places of a search
};

// Where `shimcheck fetch` installs, one folder for each set of packages; empty if there is no home.
Path fetched_folder(const Environment& environment);

// The folders like it that are only read: an administrator's, and those mounted into a container.
std::vector<Path> shared_folders(const Environment& environment);
// The user's own, and then those.
std::vector<Path> download_folders(const Environment& environment);
// Each set of packages in all of them.
std::vector<Path> fetched_packages(const Environment& environment);

// The Python packages that the program's own folders are in.
std::set<Path> packages_of_host(const std::vector<Place>& places);

// Loading a library runs its code. This says why a file in that place may not be loaded, and is
// empty if it may. Whoever names a backend has chosen to trust it.
std::string objection_to(const Place& place, const Path& file);

// The library of that name in the place, if there is no objection to it; or else an empty path.
Path trusted_library_in(const Place& place, const std::string& soname);

// Stands for whichever of NVIDIA's libraries is looked for.
inline constexpr Library kAnyLibrary{
    .name = {}, .stem = "any", .first_call = {}, .generations = {}};

// The folders that exist, each once, in the order of the search.
std::vector<Place> places_to_search(const Settings& settings, const Process& process,
                                    const LibrarySearch& search, const Library& library);

}  // namespace cudnn_shim
