// What the parts of a diagnosis share.
#pragma once

#include "capability/startup/judge.h"
#include "shimcheck/scan/diagnosis.h"

namespace cudnn_shim::shimcheck {

using Severity = Finding::Severity;

struct Examination {
  const Survey& survey;
  const Machine& machine;
  const Settings& settings;
  // Whatever is anywhere in the folder can be named to `run`, so these search all of it.
  const Settings& wide_settings;
  const Judge& judge;
  Diagnosis& result;
  std::map<std::string, const Step*> steps = {};

  // The plan's, for one of the survey's uses or links.
  const Step& step_for(const Link& link) const;

  // Notes the folder if plain `run` would not look there.
  void require_searched(const Path& file, const Library& library, const Path& user) const;
  // The toolkit of the runtime that the program asks for.
  std::optional<Version> toolkit() const;
};

// With the generation that it is taken to mean.
Link link_of(const Use& use);

// How much it matters that the library cannot work: as much as the program is known to call it.
Severity weight_of_library(const Survey& survey, const Path& library, const std::string& soname);

// Whether a bundle has given the file's program that one of our hooks.
bool has_bundled_hook(const Binary& user, const char* hook);

std::string some_of(std::vector<std::string> names, std::size_t most = 3);

// The libraries that we have shims for, shared or static.
void examine_libraries(const Examination& exam);
// All else that is linked, the driver, and what the system forbids.
void examine_system(const Examination& exam);
// The GPU code that no shim replaces: the program's own kernels, and its NVRTC.
void examine_gpu_code(const Examination& exam);
void examine_nvrtc(const Examination& exam, Version newest_gpu);
void examine_compilers(const Examination& exam, Version newest_gpu);

}  // namespace cudnn_shim::shimcheck
