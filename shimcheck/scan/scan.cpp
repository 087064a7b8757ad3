// `shimcheck scan`: the findings, one verdict, and one line to paste.
#include <iomanip>
#include <iostream>

#include "shimcheck/images/image.h"
#include "shimcheck/report.h"
#include "shimcheck/scan/conclusion.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

void print_text(const Json& report) {
  print_machine(report);
  std::cout << '\n';
  for (const Json& finding : report["findings"]) {
    const std::string severity = finding["severity"];
    const std::string label =
        severity == "note"
            ? ""
            : painted(severity == "cannot-help" ? Tone::kBad : Tone::kCaution, severity) + ": ";
    std::cout << std::left << std::setw(11) << text_of(finding["layer"]) << label
              << text_of(finding["message"]) << '\n';
  }
  if (!report["findings"].empty()) std::cout << '\n';
  print_verdict(report);
}

Json report_on(const Survey& survey, const Machine& machine, const Invocation& invocation,
               const Imagined& imagined) {
  const Diagnosis diagnosis = diagnose(survey, machine);

  Json report = start_report(machine);
  report["path"] = (survey.is_image() ? survey.target_name() : survey.root()).string();
  std::set<Generation> generations;
  for (const Use& use : survey.uses()) generations.insert(use.generation);
  for (const Binary* binary : survey.in_use()) {
    for (const StaticCopy& copy : binary->copies) {
      if (copy.shim.is_known()) generations.insert(copy.shim);
    }
  }
  for (const Library* library : catalogue())
    report[key_prefix(*library) + "generations"] = Json::array();
  for (const Generation generation : generations) {
    if (generation.is_known())
      report[key_prefix(*generation.library) + "generations"].push_back(
          generation_to_json(generation));
  }
  report["plan"] = plan_to_json(diagnosis.plan);
  report["findings"] = Json::array();
  for (const auto& [layer, severity, file, message] : diagnosis.findings) {
    report["findings"].push_back(
        {{"layer", layer},
         {"severity", name_of(severity)},
         {"file", file.empty() ? Json() : Json(file.lexically_normal().string())},
         {"message", message}});
  }
  const auto [verdict, next_step, command] =
      conclude(survey, diagnosis, machine, invocation, imagined);
  report["verdict"] = verdict;
  report["next_step"] = next_step;
  report["command"] = command.empty() ? Json() : Json(command);
  return report;
}

}  // namespace

int scan(const Invocation& invocation, const ScanOptions& options) {
  const Environment& environment = invocation.environment;
  const auto judge = [&](const Survey& survey, const Machine& machine) {
    return report_on(survey, machine, invocation, options.imagined);
  };
  const Machine machine = machine_for(options.imagined);
  const std::unique_ptr<Image> image = Image::named(options.path, environment);
  const Json report =
      image != nullptr
          ? image->examine(invocation, machine, judge)
          : judge(Survey(find_target(options.path, environment), environment), machine);
  print_report(invocation, report, print_text);
  return report["verdict"] == "works" ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
