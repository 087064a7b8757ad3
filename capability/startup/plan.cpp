#include "capability/startup/plan.h"

#include "capability/startup/companions.h"

namespace cudnn_shim {
namespace {

std::optional<LibraryName> name_in(const Link& link) {
  return parse_library_name(Path(link.soname).filename().native());
}

bool has_file_for(Generation generation, const LibraryName& name) {
  return name.part.empty() || generation.has_part(name.part);
}

class Planner {
 public:
  Planner(const Judge& judge, GivenShims given) : judge_(judge), given_(std::move(given)) {}

  void add_links(const Path& file, const std::vector<Link>& links) {
    std::set<Path> replaced;
    for (const Link& link : links) {
      const bool is_moot = replaced.contains(link.requester);
      Step step = is_moot ? meaning_of(link) : step_for(link);
      step.is_moot = is_moot;
      if (add(std::move(step)) || is_moot) replaced.insert(link.file);
    }
    if (replaced.empty() || file.empty()) return;
    for (const Link& link : links_relied_on(file, links, replaced, judge_.search())) {
      Step step = step_for(link);
      step.is_global = true;
      if (!step.cure.changes_anything()) step.cure.file = link.file;
      add(std::move(step));
    }
  }

  // Returns whether something else is loaded in its place.
  bool add(Step step) {
    const Path& real = step.cure.file;
    if (!real.empty() && real_files_.insert(real).second)
      add_links(real, links_of(real, judge_.search()));
    return plan_.steps.emplace_back(std::move(step)).cure.changes_anything();
  }

  Step meaning_of(const Link& link) const {
    const auto name = name_in(link);
    if (!name) return {link, {}, {}, without_hash(link.soname) != link.soname};
    Generation generation = link.meant.is_known() ? link.meant : name->generation;
    for (const Generation each : given_) {
      if (!generation.is_known() && each.library == &name->library()) generation = each;
    }
    if (!generation.is_known()) generation = generation_meant(*name, link.file, link.requester);
    return {link, generation, {}, name->is_renamed};
  }

  Step step_for(const Link& link) const {
    Step step = meaning_of(link);
    if (!given_.contains(step.generation)) step.cure = judge_.cure(link, step.generation);
    return step;
  }

  // A real library cannot use our parts: if one file of a generation is replaced, all are.
  Plan finish() {
    GivenShims shims = plan_.shims();
    shims.insert(given_.begin(), given_.end());
    for (Step& step : plan_.steps) {
      if (!shims.contains(step.generation)) continue;
      const bool can_stand_in =
          has_file_for(step.generation, *name_in(step.link)) && !is_shim(step.link.file);
      step.cure = {step.cure.fault, can_stand_in ? step.generation : Generation()};
    }
    return std::move(plan_);
  }

 private:
  const Judge& judge_;
  GivenShims given_;
  std::set<Path> real_files_;
  Plan plan_;
};

}  // namespace

std::string Step::part() const { return name_in(link)->part; }

std::set<Generation> Plan::shims() const {
  std::set<Generation> generations;
  for (const Step& step : steps) {
    if (step.cure.shim.is_known()) generations.insert(step.cure.shim);
  }
  return generations;
}

Plan plan_for(const Path& file, const std::vector<Link>& links, const Judge& judge,
              const GivenShims& given) {
  Planner planner(judge, given);
  planner.add_links(file, links);
  return planner.finish();
}

Plan plan_start(const Path& program, const Judge& judge, const GivenShims& given) {
  std::vector<Link> links = links_of(program, judge.search());
  for (Link& link : links) link.is_at_start = true;
  return plan_for(program, links, judge, given);
}

Plan plan_opening(const std::string& wanted, const Path& caller, const Judge& judge,
                  const GivenShims& given) {
  const LibrarySearch& search = judge.search();
  Planner planner(judge, given);
  Step step = planner.meaning_of({wanted, search.find(wanted, search.linkage_of(caller)), caller});
  const bool is_unexplained = step.generation.library != nullptr && !step.generation.is_known();
  const std::string soname =
      step.generation.is_known() ? step.generation.soname(step.part()) : wanted;
  if (!is_unexplained && (!search.is_loaded(soname) ||
                          (step.generation.is_known() && step.generation.is_always_replaced()))) {
    Link link = step.link;
    link.meant = step.generation;
    // A dispatcher tries longer names first, and must not be given a shim because they are absent.
    if (link.file.empty() && step.generation.is_known() &&
        parse_library_name(caller.filename().native())) {
      link.soname = soname;
      link.file = search.find(soname, search.linkage_of(caller));
    }
    step.cure = planner.step_for(link).cure;
  }
  if (!step.cure.changes_anything() && !given.contains(step.generation) && !step.link.file.empty())
    planner.add_links(step.link.file, links_of(step.link.file, search));
  step.is_global = false;
  planner.add(std::move(step));
  return planner.finish();
}

}  // namespace cudnn_shim
