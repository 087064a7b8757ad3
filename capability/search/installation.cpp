#include "capability/search/installation.h"

#include <algorithm>
#include <map>

#include "support/text.h"

namespace cudnn_shim {
namespace {

// The files whose names end in one version, such as "9" or "9.10.2".
struct Group {
  Generation generation;
  std::vector<Path> mains;            // with those that a wheel has renamed
  std::map<std::string, Path> parts;  // by part name
};

std::map<std::string, Group> group_by_suffix(const Path& folder, const Library& library) {
  std::map<std::string, Group> groups;
  for (const std::string& file : names_in(folder, library.file_prefix())) {
    const auto name = parse_library_name(file);
    if (!name || &name->library() != &library || !name->generation.is_known()) continue;
    Group& group = groups[name->suffix];
    group.generation = name->generation;
    if (name->part.empty()) group.mains.push_back(folder / file);
    if (!name->part.empty()) group.parts[name->part] = folder / file;
  }
  return groups;
}

Installation assemble(Group group) {
  Installation installation;
  const Generation generation = installation.generation = group.generation;
  if (!group.mains.empty()) installation.main = group.mains.back();
  if (group.mains.empty() && !generation.library->main_is_dispatcher)
    installation.missing_parts.push_back(generation.soname());
  for (const Part& part : generation.parts()) {
    auto found = group.parts.extract(std::string(part.name));
    if (found) installation.parts.push_back(found.mapped());
    if (!found) installation.missing_parts.push_back(generation.soname(part.name));
  }
  // Later releases may add parts, which the others open by bare name like the rest.
  for (const auto& [name, file] : group.parts) installation.parts.push_back(file);
  return installation;
}

bool adds_nothing(const Installation& later, const Installation& earlier) {
  const auto known = [&earlier](const Path& file) { return earlier.contains(file); };
  return (later.main.empty() || known(later.main)) &&
         std::all_of(later.parts.begin(), later.parts.end(), known);
}

}  // namespace

std::vector<Path> Installation::libraries() const {
  std::vector<Path> files = parts;
  const bool is_dispatcher = generation.library->main_is_dispatcher && is_split();
  if (!is_dispatcher && !main.empty()) files.push_back(main);
  return files;
}

bool Installation::contains(const Path& file) const {
  const auto same = [&file](const Path& own) { return same_file(own, file); };
  return same(main) || std::any_of(parts.begin(), parts.end(), same);
}

std::vector<Installation> installations_in(const Path& folder, const Library& library) {
  std::vector<Installation> found;
  const auto add = [&found](Installation installation) {
    // libcudnn.so.9 and libcudnn.so.9.10.2 are usually one file. The soname sorts first.
    const auto repeated = [&installation](const Installation& earlier) {
      return (earlier.generation == installation.generation ||
              !(earlier.is_split() || installation.is_split())) &&
             adds_nothing(installation, earlier);
    };
    if (std::none_of(found.begin(), found.end(), repeated))
      found.push_back(std::move(installation));
  };
  for (auto& [suffix, group] : group_by_suffix(folder, library)) {
    if (!group.generation.parts().empty()) {
      add(assemble(std::move(group)));
      continue;
    }
    for (const Path& main : group.mains) add({main, {}, {}, group.generation});
  }
  return found;
}

std::optional<LibraryName> library_name_of(const std::string& soname, const Path& file) {
  const auto name = parse_library_name(soname);
  return name ? name : parse_library_name(file.filename().native());
}

std::optional<Version> version_in_name(const Path& file) {
  std::error_code error;
  const auto name =
      parse_library_name(std::filesystem::weakly_canonical(file, error).filename().string());
  const std::vector<std::string> numbers = split(name ? name->suffix : "", ".");
  if (numbers.size() < 3) return std::nullopt;
  return Version::parse(concat(numbers[0], ".", numbers[1], ".", numbers[2]));
}

}  // namespace cudnn_shim
