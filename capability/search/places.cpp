#include "capability/search/places.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "capability/search/python_package.h"
#include "symbols/own_files.h"

namespace cudnn_shim {
namespace {

constexpr const char* kHostOrigin = "the program's folders";

class PlaceList {
 public:
  explicit PlaceList(const Library& library) : library_(library) {}

  std::vector<Place> take(Trust::Grounds grounds) {
    for (const Place& place : places_) {
      if (place.named) grounds.code.push_back(place.folder);
    }
    const auto trust = std::make_shared<const Trust>(std::move(grounds));
    for (Place& place : places_) place.trust = trust;
    return std::move(places_);
  }

  void folder(const Path& path, const std::string& origin) {
    struct stat status {};
    if (!path.is_absolute() || stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    const auto [known, is_new] =
        index_.emplace(std::pair(status.st_dev, status.st_ino), places_.size());
    if (is_new) places_.push_back({tidy(path), origin});
    if (origin == kHostOrigin) places_[known->second].is_hosts_own = true;
  }

  void folders(const std::vector<Path>& paths, const std::string& origin) {
    for (const Path& path : paths) folder(path, origin);
  }

  // An unpacked archive or a CUDA toolkit.
  void prefix(const Path& path, const std::string& origin) {
    for (const char* below : {"lib", "lib64", "targets/x86_64-linux/lib"}) {
      folder(path / below, origin);
    }
  }

  void site_packages(const Path& path, const std::string& origin) {
    for (const std::string_view below : library_.wheel_folders) folder(path / below, origin);
    // A library that states no folders gets those of every wheel.
    for (const std::string& wheel :
         names_in(path / "nvidia", library_.wheel_folders.empty() ? "" : "cu1"))
      folder(path / "nvidia" / wheel / "lib", origin);
    if (library_.wheel_folders.empty()) folder(path / "torch/lib", origin);
  }

  void python_prefix(const Path& path, const std::string& origin) {
    if (!path.is_absolute()) return;
    for (const char* lib : {"lib", "lib64"}) {
      for (const std::string& python : names_in(path / lib, "python")) {
        site_packages(path / lib / python / "site-packages", origin);
        site_packages(path / lib / python / "dist-packages", origin);
      }
    }
    prefix(path, origin);
  }

  // Whatever a user may reasonably mean by "it is in here".
  void any_layout(const Path& path, const std::string& origin) {
    folder(path, origin);
    site_packages(path, origin);
    python_prefix(path, origin);
  }

  std::set<Path> hosts_packages() const { return packages_of_host(places_); }

  void mark_all_named() {
    for (Place& place : places_) place.named = true;
  }

 private:
  // Without dots, unless a link makes the shorter spelling mean another folder.
  static Path tidy(const Path& path) {
    const Path plain = (path / "").lexically_normal().parent_path();
    return same_file(plain, path) ? plain : path;
  }

  const Library& library_;
  std::vector<Place> places_;
  std::map<std::pair<dev_t, ino_t>, std::size_t> index_;
};

void add_host_folders(const Process& process, const Library& library, PlaceList& places) {
  const auto is_of_library = [&library](const std::string& name) {
    return name.starts_with(library.file_prefix());
  };
  const auto add_object = [&places](const Path& object, const Linkage& linkage) {
    places.folders(linkage.rpath, kHostOrigin);
    places.folders(linkage.runpath, kHostOrigin);
    places.folder(object.parent_path(), kHostOrigin);
  };
  places.folders(process.asked_folders, kHostOrigin);
  if (!process.executable.empty())
    add_object(process.executable, linkage_or_nothing(process.executable));
  for (const Path& object : process.loaded) {
    if (parse_library_name(object.filename().string())) continue;
    const Linkage linkage = linkage_or_nothing(object);
    if (std::any_of(linkage.needed.begin(), linkage.needed.end(), is_of_library))
      add_object(object, linkage);
  }
  for (const Path& program : {process.started_as, process.executable})
    places.python_prefix(program.parent_path().parent_path(), "the program's prefix");
  for (const Path& package : places.hosts_packages())
    places.site_packages(package.parent_path(), "the program's packages");
}

// Found from the files alone: running an interpreter is slow, and no business of a guest.
void add_pythons_on_path(const Process& process, PlaceList& places) {
  const std::string origin = "python3 on PATH";
  for (const Path& bin : absolute_entries(process.environment.get("PATH"))) {
    std::error_code error;
    const Path real = std::filesystem::canonical(bin / "python3", error);
    if (error) continue;
    const Path prefix = (bin / "").parent_path().parent_path();
    places.python_prefix(prefix, origin);
    // A virtual environment's interpreter is a link to its base's.
    const Path base = real.parent_path().parent_path();
    places.python_prefix(base, origin);
    if (base == process.root / "usr") places.python_prefix(base / "local", origin);
    if (bin.filename() != "shims") continue;
    for (const std::string& pyenv_version : names_in(prefix / "versions")) {
      places.python_prefix(prefix / "versions" / pyenv_version, origin);
    }
  }
}

void add_python_environments(const Process& process, PlaceList& places) {
  const Environment& environment = process.environment;
  for (const char* variable : {"CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONUSERBASE"}) {
    places.python_prefix(environment.get(variable), variable);
  }
  for (const Path& packages : absolute_entries(environment.get("PYTHONPATH"))) {
    places.site_packages(packages, "PYTHONPATH");
  }
  places.python_prefix(Path(environment.get("HOME")) / ".local", "the user's Python packages");
  add_pythons_on_path(process, places);
}

void add_toolkits(const Process& process, PlaceList& places) {
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    places.prefix(process.environment.get(variable), variable);
  }
  const Path local = process.root / "usr/local";
  for (const std::string& toolkit : names_in(local, "cuda"))
    places.prefix(local / toolkit, "CUDA toolkit");
}

Trust::Grounds grounds_for(const Settings& settings, const Process& process) {
  Trust::Grounds grounds{process.loaded, settings.trust, process.root};
  grounds.code.insert(grounds.code.end(), {process.executable, process.shim, process.requester});
  for (const auto& [library, backend] : settings.backends) grounds.code.emplace_back(backend.path);
  return grounds;
}

}  // namespace

Path fetched_folder(const Environment& environment) {
  return environment.user_folder("XDG_DATA_HOME", ".local/share", "cudnn-shim");
}

std::vector<Path> shared_folders(const Environment& environment) {
  std::vector<Path> folders;
  for (const Path& mounted : absolute_entries(environment.get(kMountedVariable))) {
    for (const std::string& name : names_in(mounted / "data"))
      folders.push_back(mounted / "data" / name);
  }
  const std::string system = environment.get("XDG_DATA_DIRS");
  for (const Path& folder :
       absolute_entries(system.empty() ? "/usr/local/share:/usr/share" : system))
    folders.push_back(folder / "cudnn-shim");
  return folders;
}

std::vector<Path> download_folders(const Environment& environment) {
  std::vector<Path> folders = shared_folders(environment);
  folders.insert(folders.begin(), fetched_folder(environment));
  return folders;
}

std::vector<Path> fetched_packages(const Environment& environment) {
  std::vector<Path> packages;
  for (const Path& home : download_folders(environment)) {
    for (const std::string& name : names_in(home)) {
      if (!name.starts_with('.')) packages.push_back(home / name);
    }
  }
  return packages;
}

std::set<Path> packages_of_host(const std::vector<Place>& places) {
  std::set<Path> packages;
  for (const Place& place : places) {
    if (place.is_hosts_own) packages.insert(package_around(place.folder));
  }
  packages.erase(Path());
  return packages;
}

std::string objection_to(const Place& place, const Path& file) {
  return place.named ? "" : place.trust->objection(file);
}

Path trusted_library_in(const Place& place, const std::string& soname) {
  Path file = find_in_folders(soname, {place.folder});
  return !file.empty() && objection_to(place, file).empty() ? file : Path();
}

std::vector<Place> places_to_search(const Settings& settings, const Process& process,
                                    const LibrarySearch& search, const Library& library) {
  PlaceList places(library);
  if (const Path named = settings.backend_of(library).path; !named.empty()) {
    std::error_code error;
    const bool is_folder = std::filesystem::is_directory(named, error);
    if (is_folder) places.any_layout(named, backend_variable(library));
    if (!is_folder) places.folder(named.parent_path(), backend_variable(library));
    places.mark_all_named();
  }
  for (const std::string& folder : settings.search) places.any_layout(folder, "CUDNN_SHIM_SEARCH");
  // The libraries that go with a named backend usually lie beside it.
  if (const Path named = settings.backend_of(default_library()).path; !named.empty()) {
    std::error_code error;
    const bool is_folder = std::filesystem::is_directory(named, error);
    if (!is_default(library))
      places.any_layout(is_folder ? named : named.parent_path(),
                        backend_variable(default_library()));
  }
  places.folder(process.shim.parent_path(), "beside the shim");
  add_host_folders(process, library, places);
  for (const Path& object : process.loaded) {
    if (parse_library_name(object.filename().string()))
      places.folder(object.parent_path(), "already loaded");
  }
  places.folders(search.library_path(), "LD_LIBRARY_PATH");
  add_python_environments(process, places);
  for (const Path& folder : fetched_packages(process.environment))
    places.any_layout(folder, "shimcheck fetch");
  add_toolkits(process, places);
  places.folders(search.cached_folders_holding(library.file_prefix()), "the loader's cache");
  places.folders(search.system_folders(), "system folder");
  if (library.stem == kAnyLibrary.stem) {
    // This code is in a hook, or else in shimcheck.
    const Path own = file_containing(reinterpret_cast<void*>(&places_to_search)).parent_path();
    places.folders({own / kLastResortFolder, own / "../lib/cudnn-shim" / kLastResortFolder},
                   "the shim's stand-ins");
  }
  return places.take(grounds_for(settings, process));
}

}  // namespace cudnn_shim
