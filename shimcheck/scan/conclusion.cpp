#include "shimcheck/scan/conclusion.h"

#include <algorithm>

#include "shimcheck/programs.h"
#include "shimcheck/scan/examination.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

// The settings that scan was given hold for its line too.
std::string settings_flags(const Invocation& invocation, const std::set<Path>& to_search = {}) {
  Environment::Variables values;
  for (const auto& [variable, value] : invocation.flags)
    values[variable] = invocation.settings.standalone_value(variable, value);
  std::vector<std::string> search = invocation.settings.search;
  search.insert(search.end(), to_search.begin(), to_search.end());
  if (!to_search.empty()) values["CUDNN_SHIM_SEARCH"] = join(search, ":");
  std::string flags;
  for (const auto& [variable, value] : values)
    flags +=
        concat(" ", nearest_setting(variable, &SettingInfo::variable).flag, " ", shell_word(value));
  return flags;
}

std::string target_word(const Survey& survey) { return shell_word(survey.target_name()); }

std::string run_line(const Survey& survey, const Diagnosis& diagnosis,
                     const Invocation& invocation) {
  std::string line =
      concat(invocation.self, " run", settings_flags(invocation, diagnosis.to_search));
  for (const Generation generation : diagnosis.to_name)
    line += concat(" ", generation_flag(*generation.library), " ", generation.name());
  if (diagnosis.needs_executable_stack) line += " --executable-stack";
  return concat(line, " -- ", survey.entry().empty() ? "PROGRAM" : shell_word(survey.entry()));
}

Conclusion conclude_working(const Survey& survey, const Diagnosis& diagnosis,
                            const std::string& warm, const std::string& fetch,
                            const std::string& run) {
  if (diagnosis.lacks_compiler)
    return {"works", "If it fails to compile a kernel, start it through the shim:",
            diagnosis.wants.empty() ? run : concat(fetch, " && ", run)};
  if (diagnosis.has_old_nvrtc && !diagnosis.needs_warming)
    return {"works", "If it reports an invalid architecture, start it through the shim:", run};
  if (diagnosis.needs_warming || diagnosis.has_deferred_ptx)
    return {"works", "To spare its first start the wait for the compiler:",
            diagnosis.needs_warming ? warm : run};
  return {"works", survey.uses_cuda() ? "Start it as it is" : "Nothing in it uses CUDA", {}};
}

// Sentences on the parts that will fail or are unknown even through the shim, each ended by a
// space.
std::string reservations(const Diagnosis& diagnosis) {
  std::string text;
  for (const auto& [severity, start] : {std::pair(Severity::kInPart, "This part will fail: "),
                                        {Severity::kCannotTell, "This is not known: "}}) {
    std::vector<std::string> messages;
    for (const Finding& finding : diagnosis.findings) {
      if (finding.severity == severity) messages.push_back(finding.message);
    }
    if (!messages.empty()) text += concat(start, some_of(messages, 1), ". ");
  }
  return text;
}

}  // namespace

std::string fetch_line(const Survey& survey, const Invocation& invocation,
                       const Imagined& imagined) {
  std::string line =
      concat(invocation.self, " fetch ", target_word(survey), settings_flags(invocation));
  for (const std::string& gpu : imagined.gpus) line += " --gpu " + shell_word(gpu);
  return line + (imagined.driver.empty() ? "" : " --driver " + shell_word(imagined.driver));
}

Conclusion conclude(const Survey& survey, const Diagnosis& diagnosis, const Machine& machine,
                    const Invocation& invocation, const Imagined& imagined) {
  const Severity severity = diagnosis.worst();
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::kCannotHelp)
      return {"cannot-help", "No shim can cure this: " + finding.message, {}};
  }
  if (machine.gpus.empty())
    return {severity == Severity::kNeedsShim ? "needs-shim" : "cannot-help",
            "Cure this first: " + machine.problem,
            {}};

  const std::string warm = concat(invocation.self, " warm ", target_word(survey));
  const std::string run = run_line(survey, diagnosis, invocation);
  const std::string fetch = fetch_line(survey, invocation, imagined);
  if (severity < Severity::kCannotTell)
    return conclude_working(survey, diagnosis, warm, fetch, run);
  if (severity != Severity::kNeedsShim)
    return {name_of(severity),
            reservations(diagnosis) +
                "Through the shim, the program is stopped before it would use unfit code:",
            run};
  // Warming only saves time, so the program starts even if it fails.
  const std::string start = !diagnosis.needs_warming ? run
                            : !diagnosis.needs_download()
                                ? concat(warm, "; ", run)
                                : concat("{ ", warm, " || true; } && ", run);
  return {
      "needs-shim",
      reservations(diagnosis) +
          (survey.is_image() ? "Start it through the shim, with the line that starts the container "
                               "in place of PROGRAM:"
           : survey.entry().empty()
               ? "Start it through the shim, with the program that loads it in place of PROGRAM:"
               : "Start it through the shim, adding its arguments:"),
      !diagnosis.needs_download() ? start : concat(fetch, " && ", start)};
}

}  // namespace cudnn_shim::shimcheck
