#include "capability/installation.h"

#include <algorithm>
#include <map>

#include "symbols/libraries.h"

namespace cudnn_shim {
namespace {

constexpr std::string_view kPrefix = "libcudnn";
constexpr std::string_view kExtension = ".so.";

// The files whose names end in one version, such as "9" or "9.10.2".
struct Group {
  std::vector<Path> mains;            // with those that a wheel has renamed to libcudnn-HASH
  std::map<std::string, Path> parts;  // by part name
};

std::map<std::string, Group> group_by_suffix(const Path& folder) {
  std::map<std::string, Group> groups;
  for (const std::string& name : names_in(folder, kPrefix)) {
    const std::size_t extension = name.find(kExtension);
    if (extension == std::string::npos) continue;
    const std::string suffix = name.substr(extension + kExtension.size());
    const std::string middle = name.substr(kPrefix.size(), extension - kPrefix.size());
    if (!Version::parse(suffix)) continue;
    if (middle.starts_with('_')) groups[suffix].parts[middle.substr(1)] = folder / name;
    if (middle.empty() || middle.starts_with('-')) groups[suffix].mains.push_back(folder / name);
  }
  return groups;
}

Installation assemble(Group group, int generation) {
  Installation installation;
  installation.split_generation = generation;
  if (!group.mains.empty()) installation.main = group.mains.back();
  for (const std::string_view part : parts_of(generation)) {
    auto found = group.parts.extract(std::string(part));
    if (found) installation.parts.push_back(found.mapped());
    if (!found) installation.missing_parts.push_back(part_soname(part, generation));
  }
  // Later releases of 9 add parts, which the others open by bare name like the rest.
  for (const auto& [name, file] : group.parts) installation.parts.push_back(file);
  return installation;
}

bool adds_nothing(const Installation& later, const Installation& earlier) {
  const auto known = [&earlier](const Path& file) { return earlier.contains(file); };
  return (later.main.empty() || known(later.main)) &&
         std::all_of(later.parts.begin(), later.parts.end(), known);
}

}  // namespace

bool Installation::contains(const Path& file) const {
  const auto same = [&file](const Path& own) { return same_file(own, file); };
  return same(main) || std::any_of(parts.begin(), parts.end(), same);
}

std::vector<Installation> installations_in(const Path& folder) {
  std::vector<Installation> found;
  const auto add = [&found](Installation installation) {
    // libcudnn.so.9 and libcudnn.so.9.10.2 are usually one file. The soname sorts first.
    const auto repeated = [&installation](const Installation& earlier) {
      return earlier.split_generation == installation.split_generation &&
             adds_nothing(installation, earlier);
    };
    if (std::none_of(found.begin(), found.end(), repeated))
      found.push_back(std::move(installation));
  };
  for (auto& [suffix, group] : group_by_suffix(folder)) {
    const int major = Version::parse(suffix)->major;
    if (!parts_of(major).empty()) {
      add(assemble(std::move(group), major));
      continue;
    }
    for (const Path& main : group.mains) add({main, {}, {}, 0});
  }
  return found;
}

std::optional<Version> version_in_name(const Path& file) {
  std::error_code error;
  const std::string name = std::filesystem::weakly_canonical(file, error).filename();
  const std::size_t extension = name.find(kExtension);
  if (extension == std::string::npos) return std::nullopt;
  const std::string suffix = name.substr(extension + kExtension.size());
  return std::count(suffix.begin(), suffix.end(), '.') == 2 ? Version::parse(suffix) : std::nullopt;
}

}  // namespace cudnn_shim
