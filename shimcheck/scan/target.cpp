#include "shimcheck/scan/target.h"

#include <unistd.h>

#include <algorithm>

#include "capability/search/library_search.h"
#include "shimcheck/commands.h"
#include "shimcheck/programs.h"
#include "shimcheck/scan/archives.h"
#include "shimcheck/scan/wrappers.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

void add_package_folders(const Path& prefix, std::vector<Path>& folders) {
  for (const std::string& python : names_in(prefix / "lib", "python")) {
    for (const char* name : {"site-packages", "dist-packages"}) {
      std::error_code error;
      Path folder = fs::canonical(prefix / "lib" / python / name, error);
      if (!error && std::count(folders.begin(), folders.end(), folder) == 0)
        folders.push_back(std::move(folder));
    }
  }
}

Target python_target(const Path& python, const Path& entry, const Environment& environment) {
  const Path prefix = fs::canonical(python.parent_path()).parent_path();
  const Path base = fs::canonical(python).parent_path().parent_path();
  const std::string settings = start_of_text(prefix / "pyvenv.cfg");
  Target target{prefix, {}, entry};
  if (!settings.empty() || fs::exists(prefix / "conda-meta")) target.folders.push_back(prefix);
  if (settings.empty() || settings.find("site-packages = true") != std::string::npos) {
    for (const Path& other : {base, base / "local", Path(environment.get("HOME")) / ".local"}) {
      if (target.folders.empty() || other != prefix) add_package_folders(other, target.folders);
    }
  }
  for (const Path& folder : absolute_entries(environment.get("PYTHONPATH"))) {
    if (fs::is_directory(folder)) target.folders.push_back(fs::canonical(folder));
  }
  return target.folders.empty() ? Target{fs::canonical(python), {}, entry} : target;
}

// `python` is the script's interpreter, if it is one.
Target launcher_target(const Path& script, const Path& python, const Path& entry,
                       const Environment& environment) {
  Path folder = script.parent_path();
  if (folder.filename() == "bin") folder = folder.parent_path();
  Target target =
      python.empty() ? Target{folder, {}, entry} : python_target(python, entry, environment);
  target.is_launcher = true;
  // These hold more than its application.
  const Path home = environment.get("HOME");
  const Path shared[] = {"/", "/usr", "/usr/local", home, home / ".local"};
  if (std::ranges::none_of(shared,
                           [&folder](const Path& each) { return same_file(folder, each); }) &&
      (python.empty() || folder != target.root))
    target.folders.push_back(target.script_folder = folder);
  Started started = started_by(script, environment);
  for (const Path& other : started.pythons) {
    const std::vector<Path> packages = python_target(other, entry, environment).folders;
    target.folders.insert(target.folders.end(), packages.begin(), packages.end());
    started.programs.insert(other);
  }
  for (const Path& program : started.programs) target.files.push_back(fs::canonical(program));
  target.unfollowed = std::move(started.unfollowed);
  return target;
}

}  // namespace

Target find_target(const std::string& given, const Environment& environment) {
  std::error_code error;
  Path path = fs::exists(given, error) ? Path(given) : find_program(given, environment);
  path = fs::absolute(path.empty() ? Path(given) : path, error);
  const Path real = fs::canonical(path, error);
  if (error)
    throw UsageError(concat("cannot read ", given, ": ", error.message(),
                            "; give a program, a library or a folder"));
  if (same_file(path, path.lexically_normal())) path = path.lexically_normal();
  if (fs::is_directory(real)) return {real, {real}, {}};
  if (is_jar(real))
    return {.root = real.parent_path(), .folders = {}, .entry = {}, .files = {real}};
  const Path program = behind_pyenv(path, environment);
  if (interpreter_of(program).empty()) {
    return is_python(program) ? python_target(program, path, environment)
                              : Target{fs::canonical(program), {}, path};
  }
  return launcher_target(fs::canonical(program), python_of(program, environment), path,
                         environment);
}

std::vector<Path> launchers_in(const Path& folder) {
  std::vector<Path> launchers;
  const bool is_environment =
      fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / "conda-meta");
  for (const Path& place :
       is_environment ? std::vector{folder} : std::vector{folder, folder / "bin"}) {
    for (const std::string& name : names_in(place)) {
      const Path file = place / name;
      if (!fs::is_symlink(file) && access(file.c_str(), X_OK) == 0 && !interpreter_of(file).empty())
        launchers.push_back(file);
    }
  }
  return launchers;
}

}  // namespace cudnn_shim::shimcheck
