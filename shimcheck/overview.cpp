// `shimcheck` with no command.
#include <algorithm>
#include <iostream>

#include "capability/select/advice.h"
#include "shimcheck/report.h"
#include "shimcheck/terminal.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {
namespace {

Json choices_for(const Library& library, const Machine& machine, const Invocation& invocation) {
  const Discovery discovery = discover_for_new_process(invocation, library);
  const Settings& settings = invocation.settings;
  Json choices;
  for (const Generation generation : generations_of(library)) {
    choices.push_back(
        {{"generation", generation_to_json(generation)},
         {"chosen", chosen_to_json(select(machine, discovery.candidates, generation, settings))}});
  }
  return choices;
}

// Neighbouring generations with one choice share a line.
void print_choices(const Library& library, const Json& choices) {
  for (std::size_t first = 0, last = 0; first < choices.size(); first = ++last) {
    const Json& chosen = choices[first]["chosen"];
    while (last + 1 < choices.size() && choices[last + 1]["chosen"] == chosen) ++last;
    std::cout << library.name << " " << text_of(choices[first]["generation"]);
    if (last > first) std::cout << " to " << text_of(choices[last]["generation"]);
    std::cout << " programs use: "
              << (chosen.is_null() ? "nothing"
                                   : text_of(chosen["version"]) + " at " + text_of(chosen["path"]))
              << '\n';
  }
}

std::string flags_for_imagined(const Imagined& imagined) {
  std::string flags;
  for (const std::string& gpu : imagined.gpus) flags += " --gpu " + shell_word(gpu);
  return flags + (imagined.driver.empty() ? "" : " --driver " + shell_word(imagined.driver));
}

}  // namespace

int overview(const Invocation& invocation, const Imagined& imagined) {
  const Machine machine = machine_for(imagined);
  Json report = start_report(machine);
  for (const Library* library : libraries_with_backends())
    report[key_prefix(*library) + "choices"] = choices_for(*library, machine, invocation);
  const auto is_served = [](const Json& choice) {
    return choice["generation"] == generation_to_json(default_generation()) &&
           !choice["chosen"].is_null();
  };
  const bool works = !machine.gpus.empty() &&
                     std::any_of(report["choices"].begin(), report["choices"].end(), is_served);
  report["verdict"] = works ? "works" : "will-not-work";
  report["pip_packages"] = Json::array();
  if (works) {
    report["next_step"] = "Start your program with: shimcheck run -- PROGRAM ARGS";
  } else if (machine.gpus.empty()) {
    report["next_step"] = "Cure this first: " + machine.problem;
  } else {
    const Decision decision =
        select(machine, discover_for_new_process(invocation, default_library()).candidates,
               default_generation(), invocation.settings);
    report["next_step"] = remedy(decision, machine, default_generation(), invocation.settings);
    if (!invocation.settings.backend_of(default_library()).is_given())
      report["pip_packages"] =
          what_to_install(machine, default_generation(), decision.candidates).pip_packages;
  }

  if (invocation.json) {
    print_json(report);
  } else {
    print_machine(report);
    for (const Library* library : libraries_with_backends())
      print_choices(*library, report[key_prefix(*library) + "choices"]);
    const std::string failure =
        machine.gpus.empty() ? "will not work, for want of a GPU"
                             : concat("will not work, for want of a ", default_library().name,
                                      " that fits (`shimcheck explain` says why)");
    std::cout << "Verdict: "
              << (works ? painted(Tone::kGood, "works") : painted(Tone::kBad, failure)) << '\n'
              << text_of(report["next_step"]) << '\n';
    if (!report["pip_packages"].empty())
      std::cout << "Or have it done, for this user alone: " << invocation.self << " fetch"
                << flags_for_imagined(imagined) << '\n';
  }
  return works ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
