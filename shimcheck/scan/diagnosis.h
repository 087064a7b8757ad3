// What stands between a program and this machine, layer by layer.
#pragma once

#include <algorithm>

#include "capability/select/advice.h"
#include "capability/startup/plan.h"
#include "shimcheck/scan/survey.h"

namespace cudnn_shim::shimcheck {

struct Finding {
  // In rising order of concern.
  enum class Severity { kNote, kWarning, kCannotTell, kInPart, kNeedsShim, kCannotHelp };

  std::string layer;
  Severity severity;
  Path file;  // may be empty
  std::string message;
};

// As the reports have it. From "cannot-tell" on, it is also a verdict.
inline const char* name_of(Finding::Severity severity) {
  constexpr const char* kNames[] = {"note",          "warning",    "cannot-tell",
                                    "works-in-part", "needs-shim", "cannot-help"};
  return kNames[static_cast<int>(severity)];
}

// What `fetch` should install: a backend for a generation, or else one of NVIDIA's files.
struct Want {
  Generation generation;
  std::string soname;
  Advice advice;
  bool is_optional = false;  // only some programs use it

  bool is_program() const { return !generation.is_known() && !soname.starts_with("lib"); }
};

Want decoder_to_fetch();
// It comes with libdevice. Its advice is empty if the driver is too old for any.
Want assembler_to_fetch(const Machine& machine);

struct Diagnosis {
  Plan plan;
  std::vector<Finding> findings;
  // For each generation in use that the shim would have to serve: its choice.
  std::map<Generation, Decision> decisions;
  // Those generations whose own files are missing or do not fit.
  std::set<Generation> failing;
  std::vector<Want> wants;
  // The real files that `run` would load, because the loader does not find them.
  std::set<Path> found_elsewhere;
  // What plain `run` cannot find out by itself.
  std::set<Generation> to_name;
  std::set<Path> to_search;
  bool needs_executable_stack = false;
  // It has PTX that `run` compiles at first use, and PTX that only `warm` can help with.
  bool has_deferred_ptx = false;
  bool needs_warming = false;
  bool has_old_nvrtc = false;
  bool lacks_compiler = false;  // one that knows the GPU, as a program of its own
  bool has_dead_kernels = false;
  // The files whose kernels are lifted, and the GPUs for which they are.
  std::vector<std::pair<const Binary*, Version>> lifted;

  Finding::Severity worst() const;
  bool needs_download() const { return !std::ranges::all_of(wants, &Want::is_optional); }
  void add(std::string layer, Finding::Severity severity, Path file, std::string message) {
    findings.push_back({std::move(layer), severity, std::move(file), std::move(message)});
  }
};

inline std::string layer_of(const Library& library) { return std::string(library.stem); }

// With the settings of the program's own section. Throws UsageError.
Diagnosis diagnose(const Survey& survey, const Machine& machine);

}  // namespace cudnn_shim::shimcheck
