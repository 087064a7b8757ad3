#include <algorithm>

#include "capability/lifting/sources.h"
#include "capability/search/discovery.h"
#include "capability/search/python_package.h"
#include "capability/startup/mentions.h"
#include "shimcheck/layout.h"
#include "shimcheck/scan/examination.h"
#include "support/settings_file.h"
#include "symbols/table.h"

namespace cudnn_shim::shimcheck {
namespace {

// The shim that the program gets as it is; empty if it gets none.
Path shim_in_place(const Binary& user, Generation generation, const Path& loaded = {}) {
  if (is_shim(loaded)) return loaded;
  const Path bundle = bundle_around(user.path);
  const Path shim = bundle / kBundleFolder / shim_file(generation);
  const bool is_reached = user.path.extension() == ".real" || has_bundled_hook(user, kOpenLibrary);
  return !bundle.empty() && is_reached && std::filesystem::exists(shim) ? shim : Path();
}

// A shim inside the program reads the settings file beside it.
Decision decision_of_bundled(const Examination& exam, const Path& shim, const Binary& user,
                             Generation generation) {
  const Library& library = *generation.library;
  Process process = exam.judge.process_for(user.path);
  process.shim = shim;
  const Settings settings =
      read_settings(process.environment,
                    settings_files(process.environment, settings_folders_of(shim)), {{user.path}});
  for (const std::string& error : settings.errors)
    exam.result.add(layer_of(library), Severity::kCannotHelp, shim, error);
  for (const std::string& warning : settings.warnings)
    exam.result.add("settings", Severity::kWarning, shim, warning);
  return select(exam.machine, discover(settings, process, library).candidates, generation,
                settings);
}

void describe_reach(const Examination& exam, const std::string& subject, const Library& library,
                    const std::vector<const Use*>& uses) {
  for (const bool linked : {true, false}) {
    std::set<std::string> users;
    std::set<std::string> names;
    const Use* first = nullptr;
    for (const Use* use : uses) {
      if (use->is_linked != linked) continue;
      if (first == nullptr) first = use;
      users.insert(use->user->path.filename());
      names.insert(use->name);
    }
    if (first == nullptr) continue;
    const Linkage& linkage = first->user->linkage;
    exam.result.add(
        layer_of(library), Severity::kNote, first->user->path,
        concat(subject, linked ? " is linked as " : " is opened at run time as ",
               some_of({names.begin(), names.end()}), " by ", some_of({users.begin(), users.end()}),
               !linkage.runpath.empty() ? ", with a RUNPATH"
               : !linkage.rpath.empty() ? ", with an RPATH"
                                        : ""));
  }
}

void examine_imports(const Examination& exam, Generation generation,
                     const std::vector<const Use*>& uses) {
  const Library& library = *generation.library;
  std::set<const Binary*> users;
  for (const Use* use : uses) {
    if (!use->is_linked || !users.insert(use->user).second) continue;
    std::set<std::string> unserved = use->user->mentions.at(&library).imports;
    for (const FunctionRow& row : table_of(library).rows) {
      if (row.exists_in(generation.number)) unserved.erase(row.name);
    }
    if (unserved.empty()) continue;
    exam.result.add(layer_of(library), Severity::kCannotHelp, use->user->path,
                    concat(exam.survey.shown(use->user->path), " imports ",
                           some_of({unserved.begin(), unserved.end()}, 10), ", which the ",
                           generation.text(), " shim does not have"));
  }
}

void report_no_backend(const Examination& exam, Generation generation, const Decision& decision) {
  const Library& library = *generation.library;
  std::set<std::string> reasons;
  for (const auto& [candidate, verdict] : decision.candidates) {
    if (candidate.version)
      reasons.insert(
          concat(candidate.version_text(), ": ", verdict.usable ? "not named" : verdict.reason));
  }
  // The real library comes first.
  const Advice advice =
      real_package_of(generation.soname(), exam.machine, exam.toolkit())
          .value_or(what_to_install(exam.machine, generation, decision.candidates));
  const bool is_named = exam.settings.backend_of(library).is_given();
  exam.result.failing.insert(generation);
  if (advice.can_install()) exam.result.wants.push_back({generation, {}, advice});
  exam.result.add(
      layer_of(library), advice.can_install() ? Severity::kNeedsShim : Severity::kCannotHelp, {},
      concat("no installed ", library.name, " can serve it",
             reasons.empty() ? "" : concat(" (", join({reasons.begin(), reasons.end()}, "; "), ")"),
             ". ",
             is_named ? remedy(decision, exam.machine, generation, exam.settings) : advice.text));
}

// `shim` is the one in place, if the program needs no other.
void examine_backend(const Examination& exam, Generation generation, const Binary& user,
                     const Path& shim) {
  const Decision& decision = exam.result.decisions[generation] =
      shim.empty() ? exam.judge.decide(generation, user.path)
                   : decision_of_bundled(exam, shim, user, generation);
  const Judged* chosen = decision.chosen();
  if (chosen == nullptr) return report_no_backend(exam, generation, decision);
  const Candidate& backend = chosen->candidate;
  if (chosen->verdict.needs_compiling &&
      !exam.settings.backend_of(*generation.library).is_given()) {
    if (const auto better = package_with_machine_code(exam.machine, generation)) {
      exam.result.wants.push_back({generation, {}, *better});
      return exam.result.add(layer_of(*generation.library), Severity::kNeedsShim, backend.path,
                             concat("no installed ", generation.library->name,
                                    " has machine code for this GPU. ", better->text));
    }
  }
  exam.result.add(layer_of(*generation.library), Severity::kNote, backend.path,
                  concat(shim.empty() ? "the shim can serve " : "the shim in it serves ",
                         generation, " with ", backend.version_text(), " at ", backend.path));
  if (shim.empty()) exam.require_searched(backend.path, *generation.library, user.path);
}

// The program insists on one release, which its quirk or its section has the shim show.
std::string fault_of_shown_release(const Examination& exam, Generation generation, const Use& use) {
  const std::optional<Version>& wanted = exam.settings.report_version;
  if (!is_default(*generation.library) || !wanted || wanted->major != generation.number ||
      !exam.settings.for_this_program.contains("CUDNN_SHIM_REPORT_VERSION"))
    return {};
  for (const auto& [own, verdict] : exam.judge.decide(generation, use.user->path).candidates) {
    if (same_file(own.path, use.file) && own.version && own.version->minor != wanted->minor)
      return concat("the program accepts only ", generation.library->name, " ",
                    wanted->short_text(), ", and ", use.file, " is ", own.version_text());
  }
  return {};
}

// Returns the first use that the loader's choice fails, if any.
const Use* examine_faults(const Examination& exam, Generation generation,
                          const std::vector<const Use*>& uses) {
  std::set<std::tuple<std::string, Path, Path>> seen;
  for (const Use* use : uses) {
    if (!shim_in_place(*use->user, generation, use->file).empty() ||
        !seen.emplace(use->name, use->file, package_around(use->user->path)).second)
      continue;
    const Cure& cure = exam.step_for(link_of(*use)).cure;
    const std::string fault =
        cure.fault.empty() ? fault_of_shown_release(exam, generation, *use) : cure.fault;
    // A real file is reported with the other links.
    if (fault.empty() || !cure.file.empty()) continue;
    exam.result.failing.insert(generation);
    exam.result.add(layer_of(*generation.library), Severity::kNeedsShim, use->user->path,
                    exam.survey.shortened(fault));
    return use;
  }
  return nullptr;
}

void examine_generation(const Examination& exam, Generation generation,
                        const std::vector<const Use*>& uses) {
  const Library& library = *generation.library;
  const Binary& first = *uses.front()->user;
  describe_reach(exam, generation.is_known() ? generation.text() : std::string(library.name),
                 library, uses);
  if (!generation.is_known() && library.is_essential) {
    exam.result.add(layer_of(library), Severity::kWarning, first.path,
                    concat("nothing tells which ", library.name, " that is; give `shimcheck run` ",
                           generation_hint(library), " if it fails"));
  }
  if (!generation.has_shim()) return;
  const Use* failing = examine_faults(exam, generation, uses);
  const auto served = std::find_if(uses.begin(), uses.end(), [generation](const Use* use) {
    return !shim_in_place(*use->user, generation, use->file).empty();
  });
  if (failing == nullptr && served == uses.end()) {
    if (!library.has_backend) return;
    exam.result.decisions[generation] = exam.judge.decide(generation, first.path);
    const bool is_named = exam.settings.backend_of(library).is_given() &&
                          exam.result.plan.shims().contains(generation);
    return exam.result.add(
        layer_of(library), Severity::kNote, {},
        concat("its ", generation, " needs no shim here",
               is_named ? ". Through the shim, it gets the backend that is named" : ""));
  }
  if (failing != nullptr && !parse_library_name(failing->name)->generation.is_known())
    exam.result.to_name.insert(generation);
  examine_imports(exam, generation, uses);
  if (!library.has_backend) return;
  const Use& use = failing != nullptr ? *failing : **served;
  examine_backend(exam, generation, *use.user, shim_in_place(*use.user, generation, use.file));
}

void describe_copy(const Examination& exam, const Binary& binary, const CopyPlan& plan,
                   bool is_served) {
  const StaticCopy& copy = *plan.copy;
  const auto add = [&](Severity severity, const auto&... rest) {
    exam.result.add(
        std::string(copy.stem()), severity, binary.path,
        concat(exam.survey.shown(binary.path), " has ", copy, " linked statically", rest...));
  };
  if (plan.fate == CopyFate::kFits) return add(Severity::kNote, ", which fits this GPU");
  const std::string fault = concat(", which will not work: ", plan.fault, ". ");
  if (plan.fate == CopyFate::kOutOfReach && copy.can_be_lifted() && exam.settings.lifts &&
      !binary.modules.empty() && source_to_lift(binary.modules.back().images, {12}) != nullptr)
    return add(Severity::kNote, ", whose kernels count as the program's own");
  if (plan.fate == CopyFate::kOutOfReach) {
    const bool is_essential = copy.library != nullptr && copy.library->is_essential;
    return add(is_essential ? Severity::kCannotHelp : Severity::kInPart, fault,
               "No shim can reach its calls, because ", plan.obstacle,
               ". Use a build that links it dynamically");
  }
  if (const Path shared = exam.judge.shared_library_for(copy, binary.path); !shared.empty())
    return add(Severity::kWarning, fault, "The shim gives its calls to ", shared);
  if (copy.accessory != nullptr && !copy.accessory->limit.empty())
    return add(Severity::kWarning, fault, "The shim stands in for it. ", copy.accessory->limit);
  add(is_served ? Severity::kNote : Severity::kNeedsShim, fault, "The shim redirects its calls");
}

void examine_static_copies(const Examination& exam, const Binary& binary) {
  const auto decide = [&](Generation generation) {
    return exam.judge.decide(generation, binary.path);
  };
  for (const CopyPlan& plan :
       plan_static_copies(binary.copies, binary.modules, exam.machine, decide)) {
    const std::vector<Generation> needed = plan.fate == CopyFate::kRedirected
                                               ? plan.copy->generations_needed()
                                               : std::vector<Generation>();
    describe_copy(exam, binary, plan,
                  std::none_of(needed.begin(), needed.end(), [&](Generation generation) {
                    return shim_in_place(binary, generation).empty();
                  }));
    for (const Generation generation : needed) {
      const Path shim = shim_in_place(binary, generation);
      const bool is_new = shim.empty() ? exam.result.failing.insert(generation).second
                                       : !exam.result.decisions.contains(generation);
      if (is_new) examine_backend(exam, generation, binary, shim);
    }
  }
}

}  // namespace

void examine_libraries(const Examination& exam) {
  std::map<Generation, std::vector<const Use*>> by_generation;
  for (const Use& use : exam.survey.uses()) by_generation[link_of(use).meant].push_back(&use);
  for (const auto& [generation, uses] : by_generation) examine_generation(exam, generation, uses);
  for (const Binary* binary : exam.survey.in_use()) examine_static_copies(exam, *binary);
}

}  // namespace cudnn_shim::shimcheck
