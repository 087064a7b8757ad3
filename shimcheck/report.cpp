#include "shimcheck/report.h"

#include <iostream>

#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {

Discovery discover_for_new_process(const Invocation& invocation, const Library& library) {
  Process process;
  process.environment = invocation.environment;
  return discover(invocation.settings, process, library);
}

Json start_report(const Machine& machine) {
  Json gpus = Json::array();
  for (const Gpu& gpu : machine.gpus)
    gpus.push_back({{"name", gpu.name}, {"capability", gpu.capability.short_text()}});
  return {{"schema", 1},
          {"gpus", gpus},
          {"driver", machine.driver ? Json(machine.driver->short_text()) : Json()},
          {"problem", machine.problem.empty() ? Json() : Json(machine.problem)}};
}

Json generation_to_json(Generation generation) {
  return is_default(*generation.library) ? Json(generation.number) : Json(generation.name());
}

Json plan_to_json(const Plan& plan) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json steps = Json::array();
  std::set<std::string> seen;
  for (const Step& step : plan.steps) {
    const Link& link = step.link;
    const Cure& cure = step.cure;
    if (!cure.changes_anything() || !seen.insert(link.soname).second) continue;
    steps.push_back({{"name", link.soname},
                     {"shim", or_null(cure.shim.is_known() ? cure.shim.folder() : "")},
                     {"file", or_null(cure.file)},
                     {"reason", or_null(cure.fault)}});
  }
  return steps;
}

Json chosen_to_json(const Decision& decision) {
  const Judged* chosen = decision.chosen();
  if (chosen == nullptr) return nullptr;
  return {{"version", chosen->candidate.version_text()}, {"path", chosen->candidate.path.string()}};
}

void print_machine(const Json& report) {
  int index = 0;
  for (const Json& gpu : report["gpus"]) {
    std::cout << "GPU " << index++ << ":   " << text_of(gpu["name"]) << ", compute capability "
              << text_of(gpu["capability"]) << '\n';
  }
  if (index == 0) std::cout << "GPU:     none\n";
  std::cout << "Driver:  "
            << (report["driver"].is_null() ? "none" : "supports CUDA " + text_of(report["driver"]))
            << '\n';
}

void print_verdict(const Json& report) {
  const std::string verdict = report["verdict"];
  const bool is_bad = verdict == "cannot-help" || verdict == "will-not-work";
  const Tone tone = verdict == "works" ? Tone::kGood : is_bad ? Tone::kBad : Tone::kCaution;
  std::cout << "Verdict: " << painted(tone, verdict) << '\n'
            << text_of(report["next_step"]) << '\n';
  if (report.contains("command") && !report["command"].is_null())
    std::cout << "  " << text_of(report["command"]) << '\n';
}

void print_report(const Invocation& invocation, const Json& report, void (*as_text)(const Json&)) {
  (invocation.json ? print_json : as_text)(report);
}

// A path need not be valid UTF-8.
void print_json(const Json& report) {
  std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::string text_of(const Json& value, const std::string& otherwise) {
  if (value.is_null()) return otherwise;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace cudnn_shim::shimcheck
