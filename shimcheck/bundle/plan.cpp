#include "shimcheck/bundle/plan.h"

#include "shimcheck/bundle/planning.h"
#include "shimcheck/bundle/programs.h"
#include "shimcheck/bundle/settings_files.h"

namespace cudnn_shim::shimcheck {
namespace {

// The variable would hide the folders that the bundle's settings files name.
Environment with_own_backends(const Path& root, const Request& request) {
  Environment environment = request.environment;
  std::set<std::string> own;
  for (const Manifest::File& file : request.earlier.value_or(Manifest()).files) {
    const Path library = is_carried_backend(file.path) ? file.path : file.original;
    if (is_in_bundle_folder(library) && is_plain_file(root / library))
      own.insert(root / library.parent_path());
  }
  if (!own.empty())
    environment.set(kSearchVariable, concat(join({own.begin(), own.end()}, ":"), ":",
                                            environment.get(kSearchVariable)));
  return environment;
}

}  // namespace

BundlePlan plan_bundle(const Path& root, const Request& request, const Remains& remains,
                       const Machine& machine) {
  if (!request.earlier || request.asked.programs != request.earlier->programs)
    check_named_programs(root, request.asked.programs);
  const Survey survey({root, {root}, {}}, with_own_backends(root, request),
                      Survey::Reach::kChangeable);
  const Diagnosis diagnosis = diagnose(survey, machine);
  Draft draft(root, request.asked, remains);
  for (const Finding& finding : diagnosis.findings) {
    if (finding.layer == "libstdc++")
      draft.note("The bundle does not cure this: " + finding.message);
  }
  for (const Path& inner : survey.inner_bundles())
    draft.note(concat(survey.shown(inner), " is a bundle of its own, and is left as it is"));
  const Planning planning{request, remains, machine, survey, diagnosis, draft};
  const Wiring wiring = place_shims(planning);
  link_hooks(planning, wiring);
  plan_lifted_kernels(planning);
  plan_backends(planning, wiring.served);
  put_settings_files(draft, request);
  return draft.finish();
}

}  // namespace cudnn_shim::shimcheck
