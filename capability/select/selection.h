// The choice of a backend: a pure function, shared by the libraries and shimcheck.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capability/gpu/machine.h"
#include "capability/search/candidate.h"
#include "support/settings.h"

namespace cudnn_shim {

struct Verdict {
  bool usable = false;
  bool needs_compiling = false;  // it has only PTX for some GPU
  std::string reason;
};

struct Judged {
  Candidate candidate;
  Verdict verdict;
};

struct Decision {
  std::vector<Judged> candidates;
  std::optional<std::size_t> chosen_index;

  const Judged* chosen() const { return chosen_index ? &candidates[*chosen_index] : nullptr; }
  bool has_machine_code() const { return chosen_index && !chosen()->verdict.needs_compiling; }
};

// What goes wrong with that release on such a GPU, whatever code it holds. Empty if nothing does.
std::string known_fault(const Library& library, const Release& release, Version capability);

// Whether the candidate can serve a host of this generation on this machine.
Verdict judge(const Candidate& candidate, const Machine& machine, Generation generation);

// Why it would fail or give wrong results on these GPUs, whatever else is installed. Empty unless
// that is known.
std::string fault_on_gpus(Candidate candidate, const Machine& machine);

bool is_named(const Candidate& candidate, const Settings& settings);

Decision select(const Machine& machine, std::vector<Candidate> candidates, Generation generation,
                const Settings& settings);

}  // namespace cudnn_shim
