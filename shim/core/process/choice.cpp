#include "shim/core/process/choice.h"

#include <map>

#include "capability/search/discovery.h"
#include "capability/search/loading.h"
#include "capability/select/advice.h"
#include "shim/core/process/descriptors.h"
#include "shim/core/process/probe.h"
#include "shim/core/process/shims.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim {
namespace {

constinit OnceMap<Generation, const Choice> choices;
// By path, since several generations may choose one.
constinit OnceMap<Path, const Backend> backends;

// The parts of a generation hand descriptors to each other, and one may be from another release.
const char* backend_of_sibling(const Process& process, Generation generation) {
  for (const LoadedShim& shim : loaded_shims(process)) {
    const char* path = shim.marker->backend_path.load();
    if (shim.generation == generation && path != nullptr) return path;
  }
  return nullptr;
}

void log_verdicts(const Decision& decision) {
  for (const auto& [candidate, verdict] : decision.candidates) {
    log::say(log::Level::kDebug, verdict.usable ? "usable " : "rejected ", candidate.version_text(),
             " at ", candidate.path, ": ", verdict.reason);
  }
}

std::string warning_for(const Verdict& verdict, const Machine& machine, Generation generation) {
  if (!verdict.needs_compiling) return {};
  const auto better = package_with_machine_code(machine, generation);
  return verdict.reason + (better ? ". A newer release is safer. " + better->text : "");
}

Choice choose(const Asker& asker, DriverUse driver_use) {
  const Generation generation = asker.generation;
  require_free_descriptors();
  Settings wanted = asker.settings;
  if (!wanted.errors.empty()) return {};
  Process process = process_around(asker.marker);
  Machine machine;
  if (const char* path = backend_of_sibling(process, generation)) {
    wanted.backends[generation.library] = {path, {}};
  } else {
    machine = driver_use == DriverUse::kAllowed ? probe_machine() : probe_machine_gently(process);
  }

  std::map<Path, std::string> load_failures;
  while (true) {
    // Anew each time: probing and a failed load both leave libraries in memory.
    process = process_around(asker.marker);
    std::vector<Candidate> candidates = discover(wanted, process, *generation.library).candidates;
    for (Candidate& candidate : candidates) {
      if (load_failures.contains(candidate.path)) candidate.defect = load_failures[candidate.path];
    }
    const Decision decision = select(machine, std::move(candidates), generation, wanted);
    log_verdicts(decision);
    if (decision.chosen() == nullptr)
      return {nullptr, explain_refusal(decision, machine, generation, wanted)};
    const Candidate& candidate = decision.chosen()->candidate;
    const Verdict& verdict = decision.chosen()->verdict;
    try {
      const auto load = [&] { return Backend(candidate, asker.table, loaded_shims(process)); };
      return {&backends.get(candidate.path, load), warning_for(verdict, machine, generation)};
    } catch (const LoadFailure& failure) {
      load_failures[candidate.path] =
          concat("cannot be loaded (", failure.what(), "); reinstall it");
    }
  }
}

void announce(const Choice& choice, Generation generation) {
  if (choice.backend == nullptr) {
    if (!choice.message.empty()) log::say(log::Level::kError, choice.message);
    return;
  }
  const Candidate& candidate = choice.backend->candidate();
  log::say(log::Level::kInfo, generation, " calls ",
           candidate.generation() == generation ? "pass through to " : "are translated for ",
           candidate.version_text(), " at ", candidate.path);
  if (!choice.message.empty())
    log::say_once(log::Level::kWarn, generation.library->name, " ", candidate.version_text(),
                  " has ", choice.message);
}

std::optional<Candidate> if_of(Generation generation, const Candidate* candidate) {
  if (candidate == nullptr || candidate->generation() != generation) return std::nullopt;
  return *candidate;
}

}  // namespace

const Choice& choose_backend(const Asker& asker, DriverUse driver_use) {
  const PostponedCancellation postponed;

  const Choice& choice = choices.get(
      asker.generation, [&] { return choose(asker, driver_use); },
      [&asker](const Choice& made) { announce(made, asker.generation); });
  if (choice.backend != nullptr)
    asker.marker.backend_path = choice.backend->candidate().path.c_str();
  return choice;
}

const Choice* choice_so_far(Generation generation) { return choices.peek(generation); }

std::optional<Candidate> foresee_own_generation(const Asker& asker, Version assumed) {
  const PostponedCancellation postponed;

  const auto& [generation, table, settings, marker] = asker;
  const Process process = process_around(marker);
  if (choice_so_far(generation) != nullptr || backend_of_sibling(process, generation) != nullptr) {
    const Backend* backend = choose_backend(asker, DriverUse::kAvoid).backend;
    return if_of(generation, backend != nullptr ? &backend->candidate() : nullptr);
  }
  std::vector<Candidate> candidates = discover(settings, process, *generation.library).candidates;
  const bool names_one = settings.backend_of(*generation.library).is_given();
  std::optional<Candidate> same_as_assumed;
  for (const Candidate& candidate : candidates) {
    if ((names_one && !is_named(candidate, settings)) || candidate.generation() != generation ||
        !candidate.defect.empty())
      continue;
    if (candidate.version != assumed) {
      const Decision decision =
          select(probe_machine_gently(process), candidates, generation, settings);
      return if_of(generation,
                   decision.chosen() != nullptr ? &decision.chosen()->candidate : nullptr);
    }
    if (!same_as_assumed) same_as_assumed = candidate;
  }
  return same_as_assumed;
}

}  // namespace cudnn_shim
