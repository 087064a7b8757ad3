// NVIDIA's libraries: a bundle carries them, or finds them on each machine.
#include <algorithm>

#include "capability/search/discovery.h"
#include "shimcheck/bundle/planning.h"
#include "shimcheck/bundle/programs.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

Settings settings_in(const Process& process) {
  return settings_with_errors(process.environment, {{process.executable}});
}

// A generation that only a flag names has no user that the diagnosis could have looked at.
std::optional<Candidate> backend_for(const Planning& planning, Generation generation) {
  const auto& decisions = planning.diagnosis.decisions;
  const Process& process = planning.survey.process();
  const Settings settings = settings_in(process);
  const Decision decision =
      decisions.contains(generation)
          ? decisions.at(generation)
          : select(planning.machine, discover(settings, process, *generation.library).candidates,
                   generation, settings);
  if (decision.chosen() == nullptr) return std::nullopt;
  return decision.chosen()->candidate;
}

std::set<Path> files_of_backend(const Candidate& backend) {
  std::set<Path> files = backend.companions;
  files.insert(backend.libraries.begin(), backend.libraries.end());
  files.insert(backend.path);
  return files;
}

void add_nvrtc_builtins(std::set<Path>& files) {
  for (const Path& file : std::set(files)) {
    if (!file.filename().string().starts_with("libnvrtc.")) continue;
    for (const std::string& name : names_in(file.parent_path(), "libnvrtc-builtins.so."))
      files.insert(file.parent_path() / name);
  }
}

// They go into one folder, under the names by which they ask for each other.
void carry(const Planning& planning, std::set<Path> files, bool replaces_earlier) {
  Draft& draft = planning.draft;
  const Path& root = draft.root();
  const auto keep = [&](const Path& path) {
    draft.put_left_over(path, Content{root / path}.digest());
  };
  std::set<Path> earlier;
  for (const Manifest::File& file : planning.request.earlier.value_or(Manifest()).files) {
    if (is_carried_backend(file.path) && fs::exists(root / file.path)) earlier.insert(file.path);
  }
  if (!replaces_earlier) std::for_each(earlier.begin(), earlier.end(), keep);
  add_nvrtc_builtins(files);
  for (const Path& file : files) {
    const Path real = fs::canonical(file);
    const std::string soname = linkage_or_nothing(file).soname;
    const Path path = backends_folder() / Path(soname.empty() ? file.string() : soname).filename();
    if (draft.has(path)) continue;
    if (earlier.contains(path) && (real == root / path || have_same_bytes(real, root / path))) {
      keep(path);
    } else if (!path_inside(root, real)) {
      draft.put(path, {file}, true);
    }
  }
  draft.search_for_backends_in(backends_folder());
}

// The folders that the application searches if it is started with no variable but the home folder.
std::vector<Place> places_without_variables(const Planning& planning, const Library& library) {
  const Path& root = planning.draft.root();
  Process process = planning.survey.process();
  process.environment = Environment();
  for (const char* variable : {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"})
    process.environment.set(variable, planning.request.environment.get(variable));
  for (const auto& [variable, value] : planning.request.asked.settings) {
    process.environment.set(variable, with_paths(variable, value, [&root](const Path& path) {
                              return *path.begin() == "~" ? path : root / path;
                            }));
  }
  return places_to_search(settings_in(process), process, LibrarySearch(process), library);
}

void note_if_out_of_reach(const Planning& planning, const Candidate& backend) {
  const Path folder = backend.path.parent_path();
  if (backend.is_hosts_own || path_inside(planning.draft.root(), backend.path)) return;
  const std::vector<Place> places = places_without_variables(planning, *backend.library);
  if (std::any_of(places.begin(), places.end(), [&](const Place& place) {
        return same_file(place.folder, folder) && objection_to(place, backend.path).empty();
      }))
    return;
  // To name a folder as the backend is also to trust it.
  const bool must_be_named =
      backend.named || !planning.request.environment.get(kTrustVariable).empty();
  const std::string variable = must_be_named ? backend_variable(*backend.library) : kSearchVariable;
  planning.draft.note(concat("Only your environment leads to ", backend.library->name, " ",
                             backend.version_text(),
                             ". To start without it, add --with-backends, or ",
                             nearest_setting(variable, &SettingInfo::variable).flag, " ",
                             shell_word(folder), " to record that folder"));
}

}  // namespace

void plan_backends(const Planning& planning, std::set<Generation> served) {
  const Request& request = planning.request;
  // What a shim in place serves is no longer among the application's needs.
  if (planning.remains.is_in_place) {
    for (const Manifest::File& file : request.earlier->files) {
      if (const auto name = parse_library_name(file.source.filename().string()))
        served.insert(name->generation);
    }
  }
  std::set<Path> files = planning.diagnosis.found_elsewhere;
  bool are_all_known = !planning.machine.gpus.empty();
  for (const Generation generation : served) {
    if (!generation.library->has_backend) continue;
    const std::optional<Candidate> backend = backend_for(planning, generation);
    are_all_known = are_all_known && backend;
    if (!backend) continue;
    if (!request.asked.with_backends && !files.contains(backend->path))
      note_if_out_of_reach(planning, *backend);
    files.merge(files_of_backend(*backend));
  }
  if (request.asked.with_backends)
    return carry(planning, std::move(files), request.renews_backends && are_all_known);
  // Our own stand-ins are always carried.
  std::erase_if(files, [](const Path& file) {
    const Path stand_in = library_root() / kLastResortFolder / file.filename();
    return !have_same_bytes(file, stand_in);
  });
  if (!files.empty()) carry(planning, std::move(files), true);
}

}  // namespace cudnn_shim::shimcheck
