#include "shimcheck/scan/diagnosis.h"

#include <algorithm>

#include "capability/search/places.h"
#include "capability/search/python_package.h"
#include "shimcheck/commands.h"
#include "shimcheck/layout.h"
#include "shimcheck/scan/examination.h"

namespace cudnn_shim::shimcheck {
namespace {

Settings settings_of_program(const Survey& survey) {
  Program program{{survey.entry(), survey.process().executable}};
  for (const Binary* binary : survey.in_use()) program.files.push_back(binary->path);
  std::erase(program.files, Path());
  Settings settings = settings_with_errors(survey.process().environment, program);
  if (!settings.errors.empty()) throw UsageError(join(settings.errors, "\n"));
  return settings;
}

Settings searching_whole(const Survey& survey, Settings settings) {
  std::set<std::string> folders;
  for (const auto& [name, file] : survey.libraries()) {
    if (is_nvidia_library(name) && !is_shim(file) && !survey.archives().holds(file))
      folders.insert(file.parent_path());
  }
  settings.search.insert(settings.search.end(), folders.begin(), folders.end());
  return settings;
}

// For a name without a version that leads nowhere, the newest that has all of the functions.
Generation best_guess(const Use& use) {
  const Library& library = *use.generation.library;
  const std::set<std::string>& functions = use.user->mentions.at(&library).functions;
  const bool is_needed = library.is_essential && use.file.empty() && functions.size() > 1 &&
                         functions.contains(std::string(library.first_call));
  return is_needed ? generations_with(functions, library).front() : use.generation;
}

// A package's files all get the same answer for one name and file.
std::string key_of(const Link& link) {
  return concat(link.soname, "\n", link.file, "\n", package_around(link.requester));
}

std::vector<Link> distinct_links(const Survey& survey) {
  std::vector<Link> links;
  for (const Use& use : survey.uses()) links.push_back(link_of(use));
  links.insert(links.end(), survey.links().begin(), survey.links().end());
  std::set<std::string> at_start;
  for (const Binary* program : survey.programs()) {
    for (const Link& link : survey.closure_of(program->path)) at_start.insert(link.soname);
  }
  std::set<std::string> seen;
  std::erase_if(links, [&seen](const Link& link) { return !seen.insert(key_of(link)).second; });
  for (Link& link : links) link.is_at_start = at_start.contains(link.soname);
  return links;
}

void note_what_is_unseen(const Survey& survey, Diagnosis& result) {
  if (!survey.unseen().empty())
    result.add("files", Severity::kCannotTell, {}, some_of(survey.unseen()));
  else if (!survey.uses_cuda() && !survey.hiding_places().empty())
    result.add("files", Severity::kCannotTell, {},
               "nothing that scan can see uses CUDA, but " + survey.hiding_places().front());
}

}  // namespace

Link link_of(const Use& use) {
  return {use.name, use.file, use.user->path, false,
          use.generation.is_known() ? use.generation : best_guess(use)};
}

const Step& Examination::step_for(const Link& link) const { return *steps.at(key_of(link)); }

Severity weight_of_library(const Survey& survey, const Path& library, const std::string& soname) {
  Severity weight = Severity::kWarning;
  for (const Binary* user : survey.linkers_of(soname)) {
    if (user->is_nvidias || !imports_from(user->path, library)) continue;
    if (user->is_program) return Severity::kCannotHelp;
    weight = Severity::kInPart;
  }
  return weight;
}

std::string some_of(std::vector<std::string> names, std::size_t most) {
  const std::size_t more = names.size() - std::min(most, names.size());
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? concat(" and ", more, " more") : "");
}

bool has_bundled_hook(const Binary& user, const char* hook) {
  const Path bundle = bundle_around(user.path);
  if (bundle.empty() || !std::filesystem::exists(bundle / kBundleFolder / hook)) return false;
  const auto& needed = user.linkage.needed;
  return !user.is_program || user.path.extension() == ".real" ||
         std::find(needed.begin(), needed.end(), hook) != needed.end();
}

void Examination::require_searched(const Path& file, const Library& library,
                                   const Path& user) const {
  const Process process = judge.process_for(user);
  const std::vector<Place> places =
      places_to_search(settings, process, LibrarySearch(process), library);
  if (!survey.archives().holds(file) &&
      std::none_of(places.begin(), places.end(), [&file](const Place& place) {
        return same_file(place.folder, file.parent_path());
      }))
    result.to_search.insert(file.parent_path());
}

std::optional<Version> Examination::toolkit() const {
  for (const Use& use : survey.uses()) {
    if (auto version = toolkit_of_runtime(use.name)) return version;
  }
  return std::nullopt;
}

Severity Diagnosis::worst() const {
  Severity worst = Severity::kNote;
  for (const Finding& finding : findings) worst = std::max(worst, finding.severity);
  return worst;
}

Diagnosis diagnose(const Survey& survey, const Machine& machine) {
  const Settings settings = settings_of_program(survey);
  const Settings wide = searching_whole(survey, settings);
  const Judge judge(
      survey.process(), [&wide]() -> const Settings& { return wide; },
      [&machine]() -> const Machine& { return machine; });
  Diagnosis result;
  if (machine.gpus.empty())
    result.add("driver", Severity::kWarning, {},
               concat(machine.problem, ". To ask about another machine, give --gpu"));
  result.plan = plan_for({}, distinct_links(survey), judge);
  Examination exam{survey, machine, settings, wide, judge, result};
  for (const Step& step : result.plan.steps) exam.steps.emplace(key_of(step.link), &step);
  examine_libraries(exam);
  examine_system(exam);
  examine_gpu_code(exam);
  for (const auto& [binary, why, is_variant] : survey.set_aside())
    result.add("libraries", is_variant ? Severity::kWarning : Severity::kInPart, binary->path,
               concat(survey.shown(binary->path), " ", why));
  note_what_is_unseen(survey, result);
  for (Step& step : result.plan.steps)
    step.cure.fault = survey.archives().with_their_names(step.cure.fault);
  for (Finding& finding : result.findings) {
    finding.message = survey.archives().with_their_names(finding.message);
    finding.file = survey.archives().with_their_names(finding.file);
  }
  return result;
}

}  // namespace cudnn_shim::shimcheck
