#include "shimcheck/fetch/shortfall.h"

#include "shimcheck/scan/conclusion.h"

namespace cudnn_shim::shimcheck {

Shortfall Shortfall::of(const Survey& survey, const Machine& machine,
                        const Invocation& invocation) {
  const Diagnosis diagnosis = diagnose(survey, machine);
  Shortfall shortfall{diagnosis.wants,
                      {},
                      conclude(survey, diagnosis, machine, invocation, {}).verdict,
                      machine.glibc};
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Finding::Severity::kCannotHelp && shortfall.obstacle.empty())
      shortfall.obstacle = "No download can cure this: " + finding.message;
  }
  return shortfall;
}

Json Shortfall::to_json() const {
  Json json{{"wants", Json::array()},
            {"obstacle", obstacle},
            {"verdict", verdict},
            {"glibc", glibc ? glibc->text() : ""}};
  for (const Want& want : wants) {
    json["wants"].push_back(
        {{"generation", want.generation.is_known() ? want.generation.folder() : ""},
         {"soname", want.soname},
         {"pip", want.advice.pip_packages},
         {"conda", want.advice.conda_packages}});
  }
  return json;
}

Shortfall Shortfall::from_json(const Json& json) {
  Shortfall shortfall{
      {}, json["obstacle"], json["verdict"], Version::parse(json["glibc"].get<std::string>())};
  for (const Json& each : json["wants"]) {
    shortfall.wants.push_back({generation_in_folder(each["generation"].get<std::string>()),
                               each["soname"],
                               {each["pip"], each["conda"], {}}});
  }
  return shortfall;
}

}  // namespace cudnn_shim::shimcheck
