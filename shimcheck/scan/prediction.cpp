// Predicts which of a survey's files are loaded, and what each gets when it asks for a library.
#include <algorithm>

#include "capability/search/python_package.h"
#include "capability/startup/judge.h"
#include "capability/startup/mentions.h"
#include "shimcheck/scan/frameworks.h"
#include "shimcheck/scan/optional.h"
#include "shimcheck/scan/survey.h"
#include "symbols/driver.h"

namespace cudnn_shim::shimcheck {
namespace {

Path file_in(const std::vector<Link>& links, const std::string& soname) {
  const auto found = std::find_if(links.begin(), links.end(),
                                  [&soname](const Link& link) { return link.soname == soname; });
  return found != links.end() ? found->file : Path();
}

}  // namespace

const std::vector<Link>& Survey::closure_of(const Path& file) const {
  const auto [entry, is_new] = closures_.try_emplace(file);
  if (is_new) entry->second = links_of(file, *search_);
  return entry->second;
}

Path Survey::resolve(const std::string& name, const Binary& user) const {
  return search_->find(name, search_->linkage_of(user.path));
}

// The loader's answer depends on what brought the file in, and on what was loaded before it.
Path Survey::resolve_link(const std::string& soname, const Binary& user) const {
  Path file;
  const auto through = [&](const Binary& other) {
    if (file.empty()) file = file_in(closure_of(other.path), soname);
  };
  if (is_nvidia_library(soname) && !user.is_program) {
    for (const Binary* program : programs_) {
      if (same_file(file_in(closure_of(program->path), user.linkage.soname), user.path))
        through(*program);
    }
  }
  through(user);
  for (const Binary* other : linkers_of(user.linkage.soname)) {
    if (!other->is_program && !user.is_program) through(*other);
  }
  if (!file.empty()) return file;
  // Java unpacks the libraries of its jars into one folder.
  if (const auto own = libraries_.find(soname);
      own != libraries_.end() && archives_.holds(own->second))
    return own->second;
  // A package loads its framework first, which brings its own libraries in.
  if (const auto own = libraries_.find(soname);
      own != libraries_.end() && !is_nvidia_library(soname))
    return own->second;
  for (const std::string& needed : user.linkage.needed) {
    const auto own = libraries_.find(needed);
    if (file.empty() && own != libraries_.end() && !is_nvidia_library(needed))
      file = file_in(closure_of(own->second), soname);
  }
  return file;
}

std::vector<Link> Survey::links_needed_by(const Binary& user) const {
  std::vector<Link> links;
  const auto own = parse_library_name(user.linkage.soname);
  for (const std::string& soname : user.linkage.needed) {
    const auto name = parse_library_name(soname);
    if (soname != kDriverSoname && !(own && name && own->generation == name->generation))
      links.push_back({soname, resolve_link(soname, user), user.path});
  }
  return links;
}

void Survey::follow_links() {
  for (const Path& start : is_folder() ? target_.files : std::vector{root()}) {
    for (const Link& link : closure_of(start)) {
      if (link.file.empty() || binary_at(link.file) != nullptr) continue;
      libraries_.emplace(link.soname, link.file);
      add(link.file);
    }
  }
  std::vector<Needs> own;
  for (const Binary& binary : binaries_) {
    const bool counts = !is_folder() || (!binary.is_nvidias && binary.uses_cuda());
    if (counts && !binary.is_shim && !is_judged_whole(binary.linkage.soname))
      own.push_back({&binary, links_needed_by(binary)});
  }
  if (is_folder()) set_aside_ = take_optional(own, *this);

  std::set<const Binary*> reached;
  for (const Needs& needs : own) reached.insert(needs.binary);
  for (const SetAside& aside : set_aside_) reached.insert(aside.binary);
  const auto reach = [&](const Path& file) {
    const Binary* binary = file.empty() ? nullptr : add(file);
    if (binary != nullptr && !binary->is_shim && !is_judged_whole(binary->linkage.soname) &&
        reached.insert(binary).second)
      own.push_back({binary, links_needed_by(*binary)});
  };
  // The list grows meanwhile.
  for (std::size_t next = 0; next < own.size();) {
    const auto [user, links] = own[next++];
    in_use_.push_back(user);
    for (const Link& link : links) {
      const bool is_nvidias = is_nvidia_library(link.soname);
      if (is_nvidias || link.file.empty()) links_.push_back(link);
      if (toolkit_of_runtime(link.soname)) runtimes_.insert(link.soname);
      if (is_nvidias || binary_at(link.file) != nullptr) reach(link.file);
    }
    // NVIDIA's plug-ins are in use where the program names them.
    for (const std::string& name : user->nvidia_files) {
      if (libraries_.contains(name) && !name.starts_with("libcuda."))
        reach(libraries_.find(name)->second);
    }
  }
}

void Survey::note_uses(const Binary& user, const Library& library) {
  const std::size_t before = uses_.size();
  const auto note = [&](const std::string& wanted, bool is_linked) {
    const auto name = parse_library_name(wanted);
    if (!name || &name->library() != &library) return;
    const Path file = is_linked ? resolve_link(wanted, user) : resolve(wanted, user);
    Generation generation = generation_meant(*name, file, user.path);
    // A file that is not the program's own tells less than the rest of its folder.
    if (!name->generation.is_known() && !is_linked && !libraries_.contains(wanted)) {
      if (const Generation guess = guess_generation(user, library); guess.is_known())
        generation = guess;
    }
    uses_.push_back({&user, generation, wanted, is_linked, file});
    // A package may open the copy in its environment by its path.
    const auto own = libraries_.find(wanted);
    if (!is_linked && !file.empty() && own != libraries_.end() && !is_shim(file) &&
        !same_file(file, own->second) && !package_around(own->second).empty())
      uses_.push_back({&user, generation, wanted, false, own->second});
  };
  for (const std::string& soname : user.linkage.needed) note(soname, true);
  if (uses_.size() > before || library.is_opened_on_trial) return;

  const Mentions& mentions = user.mentions.at(&library);
  for (const std::string& name : mentions.libraries) note(name, false);
  if (const std::string name = opened_beside(user.linkage.soname);
      !name.empty() && !resolve(name, user).empty())
    note(name, false);
  if (uses_.size() > before || mentions.functions.empty()) return;
  // Bindings name the functions of a library that their framework has already brought in.
  for (const Link& link : closure_of(user.path)) {
    const auto name = parse_library_name(link.soname);
    if (name && &name->library() == &library) return;
  }
  // The name is put together at run time, so only the functions tell. A static runtime has all of
  // its own names among its texts, and so counts only where the package states a toolkit.
  const bool is_used =
      library.has_backend
          ? mentions.functions.contains(std::string(library.first_call))
          : user.modules.empty() && generation_stated_for(user.path, library).is_known();
  if (!is_used) return;
  const Generation generation = guess_generation(user, library);
  note(generation.is_known() ? generation.soname() : library.file_prefix() + ".so", false);
}

// The one that its package states. Else, of the generations that have the
// most of the functions named: the one whose files are here, or that came with the runtime here.
Generation Survey::guess_generation(const Binary& user, const Library& library) const {
  if (const Generation stated = generation_stated_for(user.path, library); stated.is_known())
    return stated;
  const std::vector<Generation> possible =
      generations_with(user.mentions.at(&library).functions, library);
  for (const Generation generation : possible) {
    if (libraries_.contains(generation.soname())) return generation;
  }
  const auto twin_of_runtime = [&library](const std::string& name) {
    const auto toolkit = toolkit_of_runtime(name);
    return toolkit ? generation_in_toolkit(library, *toolkit) : Generation{&library};
  };
  // We know no function that tells the newest generation with a shim from the later ones.
  if (!possible.empty() && possible.front() == generations_of(library).back()) {
    for (auto own = libraries_.lower_bound("libcud"); own != libraries_.lower_bound("libcue");
         ++own) {
      const Generation twin = twin_of_runtime(own->first);
      if (twin.is_known() && !twin.has_shim() && libraries_.contains(twin.soname())) return twin;
    }
  }
  for (const std::string& runtime : runtimes_) {
    const Generation twin = twin_of_runtime(runtime);
    if (twin.is_known() &&
        (!twin.has_shim() || std::count(possible.begin(), possible.end(), twin) > 0))
      return twin;
  }
  for (const Generation generation : possible) {
    if (!resolve(generation.soname(), user).empty()) return generation;
  }
  return possible.size() == 1 ? possible.front() : Generation{&library};
}

}  // namespace cudnn_shim::shimcheck
