// `shimcheck explain`: every candidate with its verdict, here or on an imagined machine.
#include <iomanip>
#include <iostream>

#include "capability/advice.h"
#include "shimcheck/report.h"

namespace cudnn_shim::shimcheck {
namespace {

// Far above today's, and below a driver's own number (580) or a capability without its dot (61).
constexpr int kLargestMajor = 29;

Version parse_pair(const std::string& text, const std::string& complaint) {
  const auto version = Version::parse(text);
  if (!version || version->major < 1 || version->major > kLargestMajor || version->minor > 9 ||
      version->patch != 0) {
    throw UsageError(concat(complaint, ", not \"", text, "\""));
  }
  return *version;
}

Machine imagine(const ExplainOptions& options) {
  std::vector<Gpu> gpus;
  for (const std::string& text : options.gpus) {
    gpus.push_back({"imagined", parse_pair(text, "--gpu takes a compute capability such as 6.1")});
  }
  std::optional<Version> driver;
  if (!options.driver.empty()) {
    driver = parse_pair(options.driver,
                        "--driver takes the CUDA version that nvidia-smi shows, such as 12.2");
  }
  Machine machine = gpus.empty() || !driver ? probe_machine() : Machine();
  if (driver) machine.driver = driver;
  if (!gpus.empty()) machine = {gpus, machine.driver, {}};
  return machine;
}

Json candidate_to_json(const Judged& judged) {
  const auto& [candidate, verdict] = judged;
  return {{"version", candidate.version_text()},
          {"path", candidate.path.string()},
          {"usable", verdict.usable},
          {"reason", verdict.reason},
          {"cuda", candidate.cuda ? Json(candidate.cuda->short_text()) : Json()},
          {"origin", candidate.origin}};
}

void print_text(const Json& report) {
  print_machine(report);
  std::cout << "\nSearched:\n";
  for (const Json& place : report["searched"]) {
    std::cout << "  " << text_of(place["folder"]) << " (" << text_of(place["origin"]) << ")\n";
  }
  std::cout << "\nCandidates for a cuDNN " << report["generation"] << " program:\n";
  if (report["candidates"].empty()) std::cout << "  none\n";
  for (const Json& candidate : report["candidates"]) {
    const bool chosen =
        !report["chosen"].is_null() && report["chosen"]["path"] == candidate["path"];
    const char* other = candidate["usable"].get<bool>() ? "usable" : "rejected";
    std::cout << "  " << std::left << std::setw(9) << (chosen ? "chosen" : other) << std::setw(8)
              << text_of(candidate["version"]) << text_of(candidate["path"]) << "\n           "
              << text_of(candidate["reason"]) << '\n';
  }
  if (!report["problem"].is_null())
    std::cout << "\nNothing can compute here: " << text_of(report["problem"]) << '\n';
  if (!report["remedy"].is_null())
    std::cout << "\nNo cuDNN is chosen. " << text_of(report["remedy"]) << '\n';
}

}  // namespace

int explain(const Invocation& invocation, const ExplainOptions& options) {
  const Machine machine = imagine(options);
  const Discovery discovery = discover_for_new_process(invocation);
  const Decision decision =
      select(machine, discovery.candidates, options.generation, invocation.settings);

  Json report = start_report(machine);
  report["generation"] = options.generation;
  report["chosen"] = chosen_to_json(decision);
  report["candidates"] = Json::array();
  for (const Judged& judged : decision.candidates)
    report["candidates"].push_back(candidate_to_json(judged));
  report["searched"] = Json::array();
  for (const Place& place : discovery.places) {
    report["searched"].push_back({{"folder", place.folder.string()}, {"origin", place.origin}});
  }
  report["remedy"] = decision.chosen() != nullptr
                         ? Json()
                         : Json(remedy(machine, options.generation, invocation.settings));

  if (invocation.json) {
    print_json(report);
  } else {
    print_text(report);
  }
  return decision.chosen() != nullptr && !machine.gpus.empty() ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
