// shimcheck's JSON, as a script would read it.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/harness/child.h"

namespace cudnn_shim::test {

// Runs shimcheck over the fake driver, with `--json` added, and expects that exit status.
inline nlohmann::json shimcheck_report(int status, std::vector<std::string> arguments,
                                       Variables variables = {}) {
  arguments.insert(arguments.begin(), shimcheck_program());
  arguments.emplace_back("--json");
  variables.emplace("LD_LIBRARY_PATH", fake_driver_folder());
  const Outcome outcome = run_program(arguments, variables);
  EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
  nlohmann::json report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report["schema"], 1);
  return report;
}

// The messages of a scan's findings of one severity, a line each.
inline std::string findings(const nlohmann::json& report, const std::string& severity) {
  std::string text;
  for (const auto& finding : report["findings"]) {
    if (finding["severity"] == severity) text += finding["message"].get<std::string>() + "\n";
  }
  return text;
}

}  // namespace cudnn_shim::test
