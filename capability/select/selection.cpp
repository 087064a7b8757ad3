#include "capability/select/selection.h"

#include <algorithm>
#include <tuple>

#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {
namespace {

std::string generation_objection(const Candidate& candidate, const Machine& machine,
                                 Generation generation) {
  const Generation own = candidate.generation();
  const Library& library = *own.library;
  if (own == generation) return {};
  if (const auto objection = library.objection_to_standing_in)
    return std::string(objection(*candidate.version, generation.number, machine.driver));
  if (own < generation) return concat("older than the program's ", generation);
  if (candidate.version < library.oldest_backend)
    return concat("only ", library.backends_text, " can serve another generation");
  return {};
}

std::string driver_objection(const Candidate& candidate, Version driver) {
  if (!candidate.cuda) return {};
  // From CUDA 11 on, machine code runs on any driver of the same major version.
  const Version needed =
      candidate.cuda->major >= 11 ? Version{candidate.cuda->major} : *candidate.cuda;
  if (driver >= needed) return {};
  return concat("built for CUDA ", candidate.cuda->short_text(),
                ", which needs a newer driver than this one for CUDA ", driver.short_text());
}

bool has_image(const LibraryCode& code, DeviceImage::Kind kind, Version capability) {
  return std::any_of(code.images.begin(), code.images.end(), [&](const DeviceImage& image) {
    return image.kind == kind && image.runs_on(capability);
  });
}

std::string no_code_for(const LibraryCode& code, Version capability) {
  std::vector<std::string> built_for;
  bool too_old = true;
  for (const DeviceImage& image : code.images) {
    if (image.kind != DeviceImage::Kind::kMachineCode) continue;
    built_for.push_back(image.text());
    too_old = too_old && capability < image.architecture;
  }
  return concat(too_old && !built_for.empty() ? "the GPU is too old for it: " : "",
                "no machine code for compute capability ", capability.short_text(), " (", code.file,
                " has ", built_for.empty() ? "none" : join(built_for, " "), ")");
}

bool is_ptx_trusted(const Candidate& candidate) {
  const Library& library = *candidate.library;
  return library.ptx_trust == PtxTrust::kIfComplete ||
         (candidate.cuda >= Version{12} &&
          candidate.version >= library.first_release_with_trusted_ptx);
}

Verdict judge_code(const Candidate& candidate, const Machine& machine, Version capability) {
  if (!candidate.library->holds_gpu_code) return {true, false, {}};
  if (candidate.code.empty()) return {false, false, "holds no GPU code; reinstall it"};
  const bool is_complete = candidate.library->ptx_trust == PtxTrust::kIfComplete;
  std::string lack;
  for (const LibraryCode& code : candidate.code) {
    if (has_image(code, DeviceImage::Kind::kMachineCode, capability)) continue;
    // Where PTX is only promised, some parts are known to have none.
    if (!lack.empty() && !is_complete) break;
    if (!is_ptx_trusted(candidate) || !has_image(code, DeviceImage::Kind::kPtx, capability))
      return {false, false, no_code_for(code, capability)};
    if (lack.empty()) lack = no_code_for(code, capability);
  }
  if (lack.empty()) return {true, false, {}};
  if (machine.driver && machine.driver < candidate.cuda) {
    return {false, false,
            concat(lack, ", and its PTX needs a driver for CUDA ", candidate.cuda->short_text())};
  }
  return {true, true,
          concat(lack, "; its PTX will be compiled, which is slow",
                 is_complete ? "" : " and leaves some operations out")};
}

Verdict judge_on_gpus(const Candidate& candidate, const Machine& machine) {
  Verdict verdict{
      true, false,
      candidate.library->holds_gpu_code ? "has machine code for every GPU" : "fits every GPU"};
  for (const Gpu& gpu : machine.gpus) {
    if (std::string fault =
            known_fault(*candidate.library, {candidate.version, candidate.cuda}, gpu.capability);
        !fault.empty())
      return {false, false, fault};
    Verdict on_gpu = judge_code(candidate, machine, gpu.capability);
    if (!on_gpu.usable) return on_gpu;
    if (on_gpu.needs_compiling) verdict = on_gpu;
  }
  if (!candidate.missing_required.empty()) {
    return {false, false,
            concat("needs ", join(candidate.missing_required, " and "),
                   "; install that library, or add its folder to CUDNN_SHIM_SEARCH")};
  }
  if (!candidate.missing_optional.empty()) {
    verdict.reason += concat("; without ", join(candidate.missing_optional, " and "),
                             " it cannot compile kernels");
  }
  return verdict;
}

// Larger is better.
auto merit(const Judged& judged, const Machine& machine, Generation generation) {
  const Candidate& candidate = judged.candidate;
  // Having PTX does not prove an old release right, so among such releases the newest is best.
  const bool own_generation = !machine.gpus.empty() && !judged.verdict.needs_compiling &&
                              candidate.generation() == generation;
  const int nearness =
      candidate.library->objection_to_standing_in != nullptr ? -candidate.generation().number : 0;
  return std::tuple(!judged.verdict.needs_compiling, candidate.loaded,
                    !(own_generation && candidate.is_too_old_for_host), own_generation,
                    own_generation && candidate.is_hosts_own, nearness, candidate.version);
}

}  // namespace

std::string known_fault(const Library& library, const Release& release, Version capability) {
  for (const KnownFault& fault : library.known_faults) {
    const bool build_matches =
        !fault.only_cuda_before || (release.cuda && release.cuda < fault.only_cuda_before);
    if (build_matches && release.version >= fault.first_release &&
        release.version < fault.end_release && capability >= fault.first_capability &&
        capability < fault.end_capability) {
      return fault.effect;
    }
  }
  return {};
}

Verdict judge(const Candidate& candidate, const Machine& machine, Generation generation) {
  // Its parts may not be those that we know.
  if (candidate.generation().number > candidate.library->generations.back().number)
    return {false, false, "newer than this shim knows; update cudnn-shim"};
  if (!candidate.defect.empty()) return {false, false, candidate.defect};
  if (!candidate.version) return {false, false, "its version is unknown"};
  if (candidate.is_stand_in && !candidate.named) {
    return {false, false,
            concat("a CPU stand-in for tests, used only when ",
                   backend_variable(*candidate.library), " gives its path")};
  }
  std::string objection = generation_objection(candidate, machine, generation);
  if (!objection.empty()) return {false, false, objection};
  if (machine.gpus.empty())
    return {true, false, "loads, but with no GPU it serves descriptor calls only"};
  if (candidate.is_stand_in) return {true, false, "a stand-in for tests that computes on the CPU"};
  if (machine.driver) objection = driver_objection(candidate, *machine.driver);
  if (!objection.empty()) return {false, false, objection};
  return judge_on_gpus(candidate, machine);
}

std::string fault_on_gpus(Candidate candidate, const Machine& machine) {
  if (candidate.generation().number > candidate.library->generations.back().number ||
      !candidate.version || candidate.code.empty() || candidate.is_stand_in || machine.gpus.empty())
    return {};
  if (std::string objection = machine.driver ? driver_objection(candidate, *machine.driver) : "";
      !objection.empty())
    return objection;
  candidate.missing_required.clear();
  const Verdict verdict = judge_on_gpus(candidate, machine);
  return verdict.usable ? "" : verdict.reason;
}

bool is_named(const Candidate& candidate, const Settings& settings) {
  const std::string version = settings.backend_of(*candidate.library).version;
  if (version.empty()) return candidate.named;
  return (candidate.version_text() + ".").starts_with(version + ".");
}

Decision select(const Machine& machine, std::vector<Candidate> candidates, Generation generation,
                const Settings& settings) {
  Decision decision;
  for (Candidate& candidate : candidates) {
    Verdict verdict = judge(candidate, machine, generation);
    const Judged& judged =
        decision.candidates.emplace_back(Judged{std::move(candidate), std::move(verdict)});
    if (!judged.verdict.usable || (settings.backend_of(*generation.library).is_given() &&
                                   !is_named(judged.candidate, settings)))
      continue;
    // Of equals, the one found first.
    const Judged* best = decision.chosen();
    if (best == nullptr || merit(judged, machine, generation) > merit(*best, machine, generation)) {
      decision.chosen_index = decision.candidates.size() - 1;
    }
  }
  return decision;
}

}  // namespace cudnn_shim
