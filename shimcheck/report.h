// What the reports share. Each builds one JSON value, and its text form is printed from that.
#pragma once

#include <nlohmann/json.hpp>

#include "capability/search/discovery.h"
#include "capability/select/selection.h"
#include "capability/startup/plan.h"
#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {

using Json = nlohmann::ordered_json;

// Searches as the shim would in a program that has loaded nothing yet.
Discovery discover_for_new_process(const Invocation& invocation, const Library& library);

// Starts a report with `schema`, `gpus`, `driver` and `problem`.
Json start_report(const Machine& machine);
// A number for the default library, and for any other its name as text.
Json generation_to_json(Generation generation);
// The steps that change something, each once.
Json plan_to_json(const Plan& plan);
Json chosen_to_json(const Decision& decision);

void print_machine(const Json& report);
// The last lines of a report: its `verdict`, its `next_step`, and any `command`.
void print_verdict(const Json& report);
// Prints the report in the form that was asked for.
void print_report(const Invocation& invocation, const Json& report, void (*as_text)(const Json&));
void print_json(const Json& report);

// A value without its quotes, or `otherwise` for null.
std::string text_of(const Json& value, const std::string& otherwise = "");

}  // namespace cudnn_shim::shimcheck
