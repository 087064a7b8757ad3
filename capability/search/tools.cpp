#include "capability/search/tools.h"

#include <unistd.h>

#include "capability/search/places.h"
#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim {
namespace {

bool is_program(const Path& tool) { return tool.parent_path() == "bin"; }

bool is_usable(const Path& file, const Path& tool) {
  std::error_code error;
  return std::filesystem::is_regular_file(file, error) &&
         access(file.c_str(), is_program(tool) ? X_OK : R_OK) == 0;
}

}  // namespace

Path tool_below(const Path& folder, const Path& tool) {
  std::vector<Path> places{folder};
  for (const std::string& name : names_in(folder / "nvidia"))
    places.push_back(folder / "nvidia" / name);
  for (const Path& place : places) {
    if (is_usable(place / tool, tool)) return place / tool;
  }
  return {};
}

std::vector<Path> find_tools(const Path& tool, const Environment& environment,
                             const std::vector<Path>& first) {
  std::vector<Path> found;
  const auto look_below = [&](const Path& folder) { found.push_back(tool_below(folder, tool)); };
  for (const Path& folder : first) look_below(folder);
  for (const Path& folder : fetched_packages(environment)) look_below(folder);
  for (const Path folder : split(environment.get("PATH"), ":"))
    found.push_back(folder / tool.filename());
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) look_below(environment.get(variable));
  for (const std::string& toolkit : names_in("/usr/local", "cuda"))
    look_below("/usr/local/" + toolkit);
  const Trust trust({.code = first});
  std::erase_if(found, [&](const Path& file) {
    return !file.is_absolute() || !is_usable(file, tool) || !trust.objection(file).empty();
  });
  return found;
}

}  // namespace cudnn_shim
