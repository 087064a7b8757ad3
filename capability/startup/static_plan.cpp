#include <algorithm>

#include "capability/gpu/gpu_traits.h"
#include "capability/select/selection.h"
#include "capability/startup/static_copies.h"
#include "support/text.h"
#include "symbols/table.h"

namespace cudnn_shim {
namespace {

// Nothing tells whose a module is. But NVIDIA builds for every GPU that a toolkit knows, so a copy
// has machine code wherever a fair share of the file has.
bool has_machine_code(const StaticCopy& copy, const std::vector<Module>& modules, Version gpu) {
  // From 11 on, a release does not tell its toolkit's minor version.
  const auto& toolkit = copy.release.cuda;
  const auto newest = toolkit && toolkit->major < 11 ? newest_target_of(*toolkit) : std::nullopt;
  if (newest && newest->major < gpu.major) return false;
  return 4 * Census(modules, gpu).native > modules.size();
}

// A copy of unknown release may have any fault that begins with a GPU later than its file knows.
std::string possible_fault(const Library& library, const std::vector<Module>& modules,
                           Version gpu) {
  for (const KnownFault& fault : library.known_faults) {
    const auto knows_those_gpus = [&fault](const Module& module) {
      return std::ranges::any_of(module.images, [&fault](const DeviceImage& image) {
        return image.architecture >= fault.first_capability;
      });
    };
    if (gpu >= fault.first_capability && gpu < fault.end_capability &&
        4 * std::ranges::count_if(modules, knows_those_gpus) <= std::ssize(modules))
      return concat("its release may be one with a known fault (", fault.effect, ")");
  }
  return {};
}

std::string fault_on(const StaticCopy& copy, const std::vector<Module>& modules, Version gpu) {
  if (copy.library != nullptr) {
    std::string fault = copy.release.version ? known_fault(*copy.library, copy.release, gpu)
                                             : possible_fault(*copy.library, modules, gpu);
    if (!fault.empty()) return fault;
  }
  const bool trusts_ptx =
      copy.library == nullptr || copy.library->ptx_trust == PtxTrust::kIfComplete;
  if (has_machine_code(copy, modules, gpu) || (trusts_ptx && Census(modules, gpu).dead == 0))
    return {};
  return concat("it has no machine code for compute capability ", gpu.short_text());
}

bool serves_every_function(const StaticCopy& copy, int backend) {
  const int own = copy.shim.number;
  return std::ranges::all_of(table_of(*copy.library).rows, [&](const FunctionRow& row) {
    const bool is_served = row.exists_in(backend) || row.route == Route::kAnswer ||
                           row.route == Route::kRenamed || own <= row.upgraded_through ||
                           row.rebuilt_since != 0;
    return is_served || !row.exists_in(own) ||
           std::ranges::find(copy.functions, row.name, &Symbol::name) == copy.functions.end();
  });
}

// Having PTX does not prove an old release right on a later GPU. Empty if the copy is to stay.
std::string reason_to_prefer_backend(const StaticCopy& copy, const std::vector<Module>& modules,
                                     const Machine& machine, const DecideBackend& decide) {
  const auto has_code = [&](const Gpu& gpu) {
    return has_machine_code(copy, modules, gpu.capability);
  };
  if (!copy.release.version || !copy.obstacle.empty() ||
      std::ranges::all_of(machine.gpus, has_code))
    return {};
  const Decision decision = decide(copy.shim);
  const Judged* chosen = decision.chosen();
  if (chosen == nullptr || chosen->verdict.needs_compiling ||
      chosen->candidate.version <= copy.release.version ||
      !serves_every_function(copy, chosen->candidate.generation().number))
    return {};
  return concat("it has only PTX for the GPU, while ", chosen->candidate.version_text(),
                " has machine code");
}

CopyPlan plan_alone(const StaticCopy& copy, const std::vector<Module>& modules,
                    const Machine& machine) {
  std::string fault = machine.gpus.empty() ? "no GPU is visible to judge it by" : "";
  for (const Gpu& gpu : machine.gpus) {
    if (fault.empty()) fault = fault_on(copy, modules, gpu.capability);
  }
  if (fault.empty()) return {&copy, CopyFate::kFits, {}, {}};
  return {&copy, copy.obstacle.empty() ? CopyFate::kRedirected : CopyFate::kOutOfReach, fault,
          copy.obstacle};
}

bool calls(const StaticCopy& caller, const StaticCopy& called) {
  const auto stems =
      caller.library != nullptr ? caller.library->calls : std::span<const std::string_view>();
  return std::find(stems.begin(), stems.end(), called.stem()) != stems.end();
}

// A mere preference forces no caller out, so a copy's callers are settled before it is.
void prefer_backends(std::vector<CopyPlan>& plans, const std::vector<Module>& modules,
                     const Machine& machine, const DecideBackend& decide) {
  for (const bool is_called : {false, true}) {
    for (CopyPlan& plan : plans) {
      const auto calls_it = [&](const CopyPlan& caller) { return calls(*caller.copy, *plan.copy); };
      const auto needs_it = [&](const CopyPlan& caller) {
        return calls_it(caller) && caller.fate != CopyFate::kRedirected;
      };
      if (plan.fate != CopyFate::kFits || std::ranges::any_of(plans, calls_it) != is_called ||
          std::ranges::any_of(plans, needs_it))
        continue;
      plan.fault = reason_to_prefer_backend(*plan.copy, modules, machine, decide);
      if (!plan.fault.empty()) plan.fate = CopyFate::kRedirected;
    }
  }
}

}  // namespace

// A caller that still ran would hand our handles to the private functions of the other copy.
std::vector<CopyPlan> plan_static_copies(const std::vector<StaticCopy>& copies,
                                         const std::vector<Module>& modules, const Machine& machine,
                                         const DecideBackend& decide) {
  std::vector<CopyPlan> plans;
  plans.reserve(copies.size());
  for (const StaticCopy& copy : copies) plans.push_back(plan_alone(copy, modules, machine));
  for (CopyPlan& called : plans) {
    for (const StaticCopy& caller : copies) {
      if (called.fate != CopyFate::kRedirected || !calls(caller, *called.copy) ||
          caller.obstacle.empty())
        continue;
      called.fate = CopyFate::kOutOfReach;
      called.obstacle = concat("the file's ", caller.name(), " calls it, and cannot be redirected");
    }
  }
  for (CopyPlan& caller : plans) {
    for (const CopyPlan& called : plans) {
      if (caller.fate == CopyFate::kFits && called.fate == CopyFate::kRedirected &&
          calls(*caller.copy, *called.copy))
        caller = {caller.copy, CopyFate::kRedirected, concat("it calls ", *called.copy), {}};
    }
  }
  prefer_backends(plans, modules, machine, decide);
  return plans;
}

}  // namespace cudnn_shim
