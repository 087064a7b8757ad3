#include "capability/startup/links.h"

#include <algorithm>
#include <deque>
#include <set>

#include "capability/search/installation.h"
#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {

Path part_found_by(const Path& main, Generation generation, std::string_view part,
                   const LibrarySearch& search) {
  const std::string soname = generation.soname(part);
  std::vector<std::string> names;
  if (const auto own =
          generation.facts().opens_parts_by_release ? version_in_name(main) : std::nullopt)
    names = {concat(soname, ".", own->minor, ".", own->patch), concat(soname, ".", own->minor)};
  names.push_back(soname);
  for (const std::string& name : names) {
    if (Path file = search.find(name, search.linkage_of(main)); !file.empty()) return file;
  }
  return {};
}

bool imports_from(const Path& user, const Path& library) {
  try {
    const ElfFile provider(library);
    const std::vector<std::string> names = ElfFile(user).imported_names();
    return std::any_of(names.begin(), names.end(),
                       [&provider](const std::string& name) { return provider.exports(name); });
  } catch (const BadFile&) {
    return false;
  }
}

std::vector<Link> links_of(const Path& file, const LibrarySearch& search) {
  struct Pending {
    Path file;
    std::vector<Path> inherited_rpath;  // unlike a RUNPATH, it also serves what is below
  };
  std::vector<Link> links;
  std::set<std::string> seen{search.linkage_of(file).soname};
  for (std::deque<Pending> pending{{file, {}}}; !pending.empty(); pending.pop_front()) {
    const auto& [requester, inherited] = pending.front();
    Linkage linkage = search.linkage_of(requester);
    linkage.rpath.insert(linkage.rpath.end(), inherited.begin(), inherited.end());
    const auto own = parse_library_name(linkage.soname);
    for (const std::string& soname : linkage.needed) {
      const auto name = parse_library_name(soname);
      const bool is_own_part = own && name && &own->library() == &name->library();
      if (is_own_part || !seen.insert(soname).second || search.is_loaded(soname)) continue;
      const Path found = search.find(soname, linkage);
      links.push_back({soname, found, requester});
      if (found.empty()) continue;
      // A file also answers to its own soname from now on.
      const std::string& answers_to = search.linkage_of(found).soname;
      if (seen.insert(answers_to).second && !answers_to.empty())
        links.push_back({answers_to, found, requester});
      pending.push_back({found, linkage.rpath});
    }
  }
  return links;
}

std::vector<Link> links_relied_on(const Path& file, const std::vector<Link>& links,
                                  const std::set<Path>& replaced, const LibrarySearch& search) {
  std::vector<Path> staying{file};
  for (const Link& link : links) {
    if (!link.file.empty() && !replaced.contains(link.file)) staying.push_back(link.file);
  }
  std::vector<Link> relied_on;
  for (const Link& link : links) {
    // All else that NVIDIA's libraries link is the C library's, or private to them.
    if (!replaced.contains(link.requester) ||
        !(is_nvidia_library(link.soname) || link.soname.starts_with("libstdc++")))
      continue;
    const auto links_it = [&](const Path& user) {
      const std::vector<std::string>& needed = search.linkage_of(user).needed;
      return std::find(needed.begin(), needed.end(), link.soname) != needed.end();
    };
    const auto calls_it = [&link](const Path& user) { return imports_from(user, link.file); };
    if (std::none_of(staying.begin(), staying.end(), links_it) &&
        std::any_of(staying.begin(), staying.end(), calls_it))
      relied_on.push_back(link);
  }
  return relied_on;
}

}  // namespace cudnn_shim
