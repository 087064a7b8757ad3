#include "shimcheck/containers/passage.h"

#include <algorithm>
#include <fstream>

#include "capability/search/places.h"
#include "capability/select/advice.h"
#include "capability/startup/judge.h"
#include "shim/guard/children.h"
#include "shimcheck/layout.h"
#include "shimcheck/run/links.h"
#include "support/record_store.h"
#include "support/settings_file.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

Words run_words(const Path& shimcheck, const RunOptions& options, const Environment& settings) {
  Words words{shimcheck, "run"};
  for (const SettingInfo& setting : setting_table()) {
    if (const std::string value = settings.get(setting.variable); !value.empty())
      words.push_back(concat(setting.flag, "=", value));
  }
  for (const Generation generation : options.generations)
    words.push_back(concat(generation_flag(*generation.library), "=", generation.name()));
  if (options.executable_stack) words.emplace_back("--executable-stack");
  return words;
}

bool is_there(const Path& path) {
  std::error_code error;
  return path.is_absolute() && fs::exists(path, error);
}

}  // namespace

Words Crossing::words_on_node() const {
  Words words = run_words(own_program(), options, environment);
  words.emplace_back("--");
  return words;
}

std::string Mount::with_colons() const {
  return concat(source, ":", target, is_writable ? "" : ":ro");
}

Passage::Passage(const Crossing& crossing, const std::string& identity, Path place)
    : crossing_(crossing), place_(std::move(place)) {
  installed_file(kEnteringProgram);
  mount(own_program(), "bin/shimcheck");
  mount(library_root(), SHIM_SUBDIR);
  const Settings settings = checked_settings(crossing.environment);
  const Trust trust({.named = settings.trust});
  mount_downloads(trust);
  mount_settings(settings, trust);
  mount_cache(identity);
}

Path Passage::mount(const Path& source, const Path& relative, bool is_writable) {
  const Path target = place_ / relative;
  if (std::ranges::count(mounts_, target, &Mount::target) == 0)
    mounts_.push_back({spelled_for_loader(source, crossing_.environment), target, is_writable});
  return target;
}

// Whatever is mounted is trusted inside.
void Passage::mount_downloads(const Trust& trust) {
  int number = 0;
  for (const Path& home : download_folders(crossing_.environment)) {
    if (is_there(home) && trust.objection(home).empty()) mount(home, concat("data/", number++));
  }
}

// Under its own path where it can be, since wheels find each other by relative ones. What is not on
// the host is taken to be in the image.
Path Passage::mount_named(const Path& path) {
  if (!is_there(path)) return path;
  const Path real = fs::canonical(path);
  const Path folder = fs::is_directory(real) ? real : real.parent_path();
  const Path target =
      mount(folder, "host" / spelled_for_loader(folder, crossing_.environment).relative_path());
  return folder == real ? target : target / real.filename();
}

void Passage::mount_settings(const Settings& settings, const Trust& trust) {
  const Environment& environment = crossing_.environment;
  for (const SettingInfo& setting : setting_table())
    settings_.set(setting.variable, environment.get(setting.variable));
  for (const auto& [library, backend] : settings.backends) {
    if (!backend.path.empty()) settings_.set(backend_variable(*library), mount_named(backend.path));
  }
  Words search;
  for (const Path folder : settings.search) {
    if (const std::string objection = is_there(folder) ? trust.objection(folder) : "";
        !objection.empty())
      throw UsageError(concat(folder, " is not mounted, because ", objection));
    search.push_back(mount_named(folder));
  }
  settings_.set("CUDNN_SHIM_SEARCH", join(search, ":"));
  if (!settings.log_file.empty() && std::ofstream(settings.log_file, std::ios::app))
    settings_.set("CUDNN_SHIM_LOG_FILE", mount(settings.log_file, "log", true));
  int number = 0;
  for (const Path& file : settings_files(environment, {})) {
    if (is_there(file) && trust.objection(file).empty())
      mount(file, concat("settings/", number++, "/", kSettingsFileName));
  }
}

// The container's user may be any. Other users of the host cannot reach the folder.
void Passage::mount_cache(const std::string& identity) {
  const Path home = cache_folder(crossing_.environment);
  const Path folder = home / "containers" / concat(fnv_hash(identity));
  if (home.empty() || !make_folders(folder)) return;
  std::error_code error;
  fs::permissions(folder.parent_path(), fs::perms::owner_all, error);
  if (error) return;
  fs::permissions(folder, fs::perms::all, error);
  mount(folder, "cache", true);
}

Words Passage::words() const {
  Words words = run_words(place_ / "bin/shimcheck", crossing_.options, settings_);
  words.insert(words.begin(), place_ / SHIM_SUBDIR / kEnteringProgram);
  words.insert(words.end(), {concat("--mounted=", place_), "--"});
  return words;
}

Environment::Variables Passage::variables() const {
  Environment inside = settings_;
  inside.set("LD_PRELOAD", place_ / SHIM_SUBDIR / kExecLibrary);
  inside.set(kNamedGenerationsVariable, crossing_.environment.get(kNamedGenerationsVariable));
  if (crossing_.options.executable_stack) inside.set("GLIBC_TUNABLES", kExecutableStackTunable);
  note_mounted(place_, inside);
  Environment::Variables variables = inside.variables();
  std::erase_if(variables, [](const auto& each) { return each.second.empty(); });
  return variables;
}

void note_mounted(const Path& place, Environment& environment) {
  environment.set(kMountedVariable, place);
  if (environment.get("CUDA_CACHE_PATH").empty())
    environment.set("CUDA_CACHE_PATH", place / "cache/driver");
}

Words with_inserted(Words words, std::size_t position, const Words& more) {
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(position), more.begin(), more.end());
  return words;
}

}  // namespace cudnn_shim::shimcheck
