// Which shims a bundle gets, and where each must lie for the loader to find it.
#include <algorithm>

#include "capability/startup/judge.h"
#include "shimcheck/bundle/planning.h"
#include "shimcheck/bundle/programs.h"
#include "shimcheck/programs.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

class ShimPlacer {
 public:
  explicit ShimPlacer(const Planning& planning)
      : root_(planning.draft.root()),
        survey_(planning.survey),
        planned_(planning.diagnosis.plan.shims()),
        request_(planning.request.asked),
        draft_(planning.draft),
        search_(survey_.process()) {}

  Wiring place() {
    wiring_.programs = programs_to_hook(survey_, request_);
    for (const Use& use : survey_.uses()) {
      if (const auto generation = generation_to_bundle(use)) add_use(use, *generation);
    }
    for (const Binary* binary : survey_.in_use()) keep_links_relied_on(*binary);
    replace_own_copies();
    for (const auto& [use, generation] : uses_) make_reachable(*use, generation);
    for (const Generation generation : request_.generations) {
      const auto is_known = [generation](const auto& use) { return use.second == generation; };
      if (std::any_of(uses_.begin(), uses_.end(), is_known)) continue;
      wiring_.served.insert(generation);
      wiring_.for_all_programs.insert(shim_file(generation));
    }
    serve_static_copies();
    guard_interpreter();
    return std::move(wiring_);
  }

 private:
  std::optional<Generation> generation_to_bundle(const Use& use) const {
    const bool is_plain = !parse_library_name(use.name)->generation.is_known();
    for (const Generation asked : request_.generations) {
      if (asked == use.generation || (is_plain && asked.library == use.generation.library))
        return asked;
    }
    if (!use.generation.has_shim()) return std::nullopt;
    const bool is_wanted = planned_.contains(use.generation) ||
                           (use.generation.is_always_replaced() && is_shim(use.file));
    return is_wanted ? std::optional(use.generation) : std::nullopt;
  }

  std::optional<Path> inside(const Path& file) const { return path_inside(root_, file); }

  static std::optional<Path> shim_for(const std::string& name, Generation generation) {
    const std::string part = parse_library_name(name)->part;
    return part.empty() || generation.has_part(part) ? std::optional(shim_file(generation, part))
                                                     : std::nullopt;
  }

  void keep_links_relied_on(const Binary& user) {
    const auto path = inside(user.path);
    if (user.is_nvidias || !path) return;
    const std::vector<Link>& links = survey_.closure_of(user.path);
    std::set<Path> replaced;
    for (const Link& link : links) {
      const auto name = parse_library_name(link.soname);
      if (replaced.contains(link.requester) || (name && wiring_.served.contains(name->generation)))
        replaced.insert(link.file);
    }
    if (replaced.empty()) return;
    for (const Link& link : links_relied_on(user.path, links, replaced, search_)) {
      const auto name = parse_library_name(link.soname);
      // A shim has the functions of its own parts.
      const auto bringer = parse_library_name(link.requester.filename().string());
      if (name && bringer && name->generation == bringer->generation) continue;
      wiring_.relied_on[*path].push_back(link.soname);
      if (!name || !name->generation.has_shim()) continue;
      const Use& use =
          hidden_uses_.emplace_back(Use{&user, name->generation, link.soname, true, link.file});
      if (use.generation.is_always_replaced() || generation_to_bundle(use))
        add_use(use, use.generation);
    }
  }

  void add_use(const Use& use, Generation generation) {
    uses_.emplace_back(&use, generation);
    wiring_.served.insert(generation);
  }

  // Files first. A link to one of them then leads to the shim as it is.
  void replace_own_copies() {
    for (const bool links : {false, true}) {
      for (const auto& [name, file] : survey_.libraries()) {
        const auto parsed = parse_library_name(name);
        if (!parsed || !inside(file) || fs::is_symlink(file) != links) continue;
        const Generation generation = generation_asked_for(*parsed, file);
        const auto source = generation.has_shim() ? shim_for(name, generation) : std::nullopt;
        if (!source || std::none_of(uses_.begin(), uses_.end(), [generation](const auto& use) {
              return use.second == generation;
            }))
          continue;
        if (!links || !draft_.leads_to_shim(file, *source))
          draft_.put_library(*inside(file), *source);
        if (!links && !is_shim(file))
          draft_.search_for_backends_in(Path(kBundleFolder) / "originals" /
                                        inside(file)->parent_path());
      }
    }
  }

  // A library with no folders of its own searches the RPATH of the file that brought it in.
  const Linkage& searching_linkage(const Binary& user) const {
    if (!user.linkage.rpath.empty() || !user.linkage.runpath.empty()) return user.linkage;
    for (const Binary* other : survey_.linkers_of(user.linkage.soname)) {
      if (other->linkage.runpath.empty()) return other->linkage;
    }
    return user.linkage;
  }

  void make_reachable(const Use& use, Generation generation) {
    const auto source = shim_for(use.name, generation);
    if (!source) return;
    // The first of its own search folders that has the file, else the first that moves with it.
    const Linkage& linkage = searching_linkage(*use.user);
    std::optional<Path> place;
    for (const Path& folder : linkage.runpath.empty() ? linkage.rpath : linkage.runpath) {
      const bool moves = std::find(linkage.origin_folders.begin(), linkage.origin_folders.end(),
                                   folder) != linkage.origin_folders.end();
      const auto here = moves ? inside(folder / use.name) : std::nullopt;
      if (!place) place = here;
      if (!fs::exists(folder / use.name)) continue;
      if (here || !place) place = here;
      if (!here && !place) return preload(use, *source);
      break;
    }
    if (place) {
      if (!fs::exists(root_ / *place) || !draft_.leads_to_shim(root_ / *place, *source))
        draft_.put_library(*place, *source);
    } else if (!is_replaced_in_place(use.file)) {
      preload(use, *source);
    }
  }

  // A launcher of the application's leads to it.
  bool is_replaced_in_place(const Path& file) const {
    const auto path = file.empty() ? std::nullopt : inside(fs::weakly_canonical(file));
    return path && draft_.has(*path);
  }

  // A program that links it gets the shim as a link that comes first, and the hook steers the rest.
  void preload(const Use& use, const Path& source) {
    if (use.is_linked && use.user->is_program && inside(use.user->path))
      return link_first(*inside(use.user->path), use, source);
    put_whole(parse_library_name(source.filename().string())->generation);
    for (const Path& program : wiring_.programs) {
      const std::vector<Link>& links = survey_.closure_of(root_ / program);
      const auto is_user = [&use](const Link& link) {
        return link.soname == use.user->linkage.soname;
      };
      if (use.is_linked && std::any_of(links.begin(), links.end(), is_user))
        link_first(program, use, source);
    }
    if (wiring_.programs.empty() && use.is_linked && inside(use.user->path))
      return link_first(*inside(use.user->path), use, source);
    wiring_.for_all_programs.insert(kOpenLibrary);
  }

  void link_first(const Path& file, const Use& use, const Path& source) {
    wiring_.links[file].insert(source);
    // The loader must still find a file for a hashed name.
    if (use.name != source.filename() && use.file.empty()) {
      draft_.put_library(kBundleFolder / source.parent_path() / use.name, source);
      wiring_.folders[file].insert(source.parent_path());
    }
  }

  // Whichever GPU the bundle meets, the hook decides there whether they are needed.
  void serve_static_copies() {
    for (const Binary* binary : survey_.in_use()) {
      for (const CopyPlan& plan : plan_static_copies(binary->copies, binary->modules, {})) {
        if (plan.fate != CopyFate::kRedirected) continue;
        wiring_.for_all_programs.insert(kOpenLibrary);
        const Accessory* accessory = plan.copy->accessory;
        if (accessory != nullptr && !accessory->stand_in.empty())
          draft_.put_library(Path(kBundleFolder) / accessory->stand_in, accessory->stand_in);
        for (const Generation generation : plan.copy->generations_needed()) put_whole(generation);
      }
    }
  }

  // A package that is installed later may put an unfit library back.
  void guard_interpreter() {
    if (wiring_.served.empty() || std::ranges::none_of(wiring_.programs, is_python)) return;
    wiring_.for_all_programs.insert({kOpenLibrary, kJitLibrary});
    for (const Generation generation : std::set(wiring_.served)) put_whole(generation);
  }

  void put_whole(Generation generation) {
    if (!whole_.insert(generation).second) return;
    wiring_.served.insert(generation);
    for (const std::string& soname : generation.sonames()) {
      const Path source = Path(generation.folder()) / soname;
      draft_.put_library(kBundleFolder / source, source);
    }
  }

  const Path& root_;
  const Survey& survey_;
  std::set<Generation> planned_;
  const Manifest& request_;
  Draft& draft_;
  LibrarySearch search_;
  // With the generation that is to serve each.
  std::vector<std::pair<const Use*, Generation>> uses_;
  std::list<Use> hidden_uses_;
  std::set<Generation> whole_;
  Wiring wiring_;
};

}  // namespace

Wiring place_shims(const Planning& planning) { return ShimPlacer(planning).place(); }

}  // namespace cudnn_shim::shimcheck
