// A bundle has no lifter, so it carries every kernel that its target will need lifted.
#include "capability/lifting/sources.h"
#include "shimcheck/bundle/planning.h"
#include "shimcheck/lift/ahead.h"

namespace cudnn_shim::shimcheck {

void plan_lifted_kernels(const Planning& planning) {
  const Environment& environment = planning.request.environment;
  // The verdict then names what to fetch.
  if (!planning.draft.has(Path(kBundleFolder) / kJitLibrary) || find_decoder(environment).empty())
    return;
  std::vector<std::string> groups;
  for (const auto& [binary, capability] : planning.diagnosis.lifted) {
    const LiftedAhead result = lift_ahead(*binary, capability, environment);
    groups.insert(groups.end(), result.groups.begin(), result.groups.end());
    if (result.lifted < result.kernels)
      planning.draft.note(concat(result.kernels - result.lifted, " of the ", result.kernels,
                                 " kernels in ", planning.survey.shown(binary->path),
                                 " cannot be lifted, and stop the program if it launches them"));
  }
  if (!groups.empty())
    planning.draft.put(Path(kBundleFolder) / kLiftedPack,
                       {.end = LiftedCache(LiftedCache::folder_for(environment)).pack(groups)},
                       false);
}

}  // namespace cudnn_shim::shimcheck
