#include <algorithm>

#include "capability/search/places.h"
#include "capability/startup/companions.h"
#include "capability/startup/copies.h"
#include "shimcheck/bundle/traces.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/layout.h"
#include "shimcheck/libstdcxx.h"
#include "shimcheck/programs.h"
#include "shimcheck/scan/examination.h"

namespace cudnn_shim::shimcheck {
namespace {

void report_uncured(const Examination& exam, const Step& step, const std::string& fault) {
  const Link& link = step.link;
  if (is_our_link(link.soname) && bundle_around(link.requester).empty())
    return exam.result.add("libraries", Severity::kCannotHelp, link.requester,
                           concat(fault, ". It is of a bundle whose ", kBundleFolder, " is gone. ",
                                  kLostBundleAdvice));
  const auto name = parse_library_name(link.soname);
  const std::string soname = name && !name->is_renamed && step.generation.is_known()
                                 ? step.generation.soname()
                                 : without_hash(link.soname);
  if (const auto package = real_package_of(soname, exam.machine, exam.toolkit())) {
    exam.result.wants.push_back(
        {{}, !name || !name->generation.is_known() ? soname : link.soname, *package});
    return exam.result.add("libraries", Severity::kNeedsShim, link.requester,
                           concat(fault, ". ", package->text));
  }
  // A library that loads, and that programs often link in vain, matters only if it is called.
  const bool must_work = link.file.empty() || (name ? name->library().is_essential ||
                                                          !exam.judge.unfit_for_gpus(link.file)
                                                    : !is_replaceable_companion(link.soname));
  const bool is_opened = exam.survey.linkers_of(link.soname).empty();
  exam.result.add("libraries",
                  must_work   ? Severity::kCannotHelp
                  : is_opened ? Severity::kInPart
                              : weight_of_library(exam.survey, link.file, link.soname),
                  link.requester,
                  concat(fault, ". The shim cannot supply it: ",
                         link.file.empty() ? "install it, or put its folder on LD_LIBRARY_PATH"
                                           : "install one that fits this GPU and driver"));
}

void examine_link(const Examination& exam, const Link& link) {
  const Step& step = exam.step_for(link);
  if (step.is_moot) return;
  const bool has_shim = step.generation.is_known() && step.generation.has_shim();
  const std::string subject =
      concat(link.soname, ", which ", exam.survey.shown(link.requester), " needs, ");
  const Binary* user = exam.survey.binary_at(link.requester);
  const bool is_hooked = user != nullptr && has_bundled_hook(*user, kOpenLibrary);
  const Cure& cure = step.cure;
  const std::string fault =
      link.file.empty() ? subject + "is missing"
                        : concat(subject, "will not do: ", exam.survey.shortened(cure.fault));
  if (!cure.file.empty()) {
    exam.result.found_elsewhere.insert(cure.file);
    exam.require_searched(cure.file, kAnyLibrary, link.requester);
    return exam.result.add(
        "libraries", is_hooked && !user->is_program ? Severity::kNote : Severity::kNeedsShim,
        link.requester,
        concat(link.file.empty() ? subject + "is not on the loader's path" : fault,
               ". The shim loads ", exam.survey.shown(cure.file)));
  }
  if (has_shim) {
    if (link.file.empty() && exam.result.failing.contains(step.generation))
      exam.result.add("libraries", Severity::kNeedsShim, link.requester,
                      fault + ". The shim supplies it");
    return;
  }
  if (link.file.empty() || !cure.fault.empty()) report_uncured(exam, step, fault);
}

void examine_links(const Examination& exam) {
  std::vector<Link> links = exam.survey.links();
  std::map<std::pair<const Binary*, const Library*>, std::set<std::string>> names;
  for (const Use& use : exam.survey.uses())
    names[{use.user, use.generation.library}].insert(use.name);
  for (const Use& use : exam.survey.uses()) {
    // A program that names several releases takes whichever it finds.
    const bool has_rival = names[{use.user, use.generation.library}].size() > 1;
    if (!use.is_linked && !has_rival && use.generation.is_known() &&
        !(use.generation.has_shim() && use.generation.library->has_backend))
      links.push_back(link_of(use));
  }
  std::set<std::pair<std::string, Path>> seen;
  for (const Link& link : links) {
    if (seen.emplace(link.soname, link.file).second) examine_link(exam, link);
  }
}

void report_old_driver(const Examination& exam, const Path& file, const std::string& what,
                       Version needed) {
  exam.result.add(
      "driver", Severity::kCannotHelp, file,
      concat(exam.survey.shown(file), " ", what, ", which needs a driver for CUDA ",
             needed.short_text(), ". This one is for ", exam.machine.driver->short_text(),
             ": update the driver, or use a build for an older CUDA"));
}

// Each toolkit has its own version of PTX. CUDA 12.6 kept that of 12.5.
Version toolkit_of_ptx(Version ptx) {
  if (ptx >= Version{7})
    return {ptx.major + 4, ptx.minor + (ptx.major == 8 && ptx.minor >= 6 ? 1 : 0)};
  return ptx >= Version{6, 3} ? Version{10, ptx.minor - 3} : Version{ptx.major + 3, ptx.minor};
}

void examine_driver(const Examination& exam, Version driver) {
  std::set<Version> reported;
  for (const Use& use : exam.survey.uses()) {
    const auto toolkit =
        use.is_linked && !is_shim(use.file) ? toolkit_of_runtime(use.name) : std::nullopt;
    if (toolkit && driver < *toolkit && reported.insert(*toolkit).second)
      report_old_driver(exam, use.user->path, "uses the runtime " + use.name, *toolkit);
  }
  for (const Binary* binary : exam.survey.in_use()) {
    Version newest;
    for (const Module& module : binary->modules) {
      for (const Gpu& gpu : exam.machine.gpus) {
        if (module.fate_on(gpu.capability) == Fate::kFromPtx)
          newest = std::max(newest, module.ptx_version);
      }
    }
    if (!binary->is_nvidias && newest > Version() && driver < toolkit_of_ptx(newest))
      report_old_driver(exam, binary->path,
                        concat("has only PTX ", newest.short_text(), " for this GPU"),
                        toolkit_of_ptx(newest));
  }
}

void examine_restrictions(const Examination& exam) {
  const bool is_strict = refuses_executable_stack(exam.survey.process().environment);
  for (const Binary* binary : exam.survey.in_use()) {
    if (!binary->is_nvidias && is_on_noexec_mount(binary->path))
      return exam.result.add("files", Severity::kCannotHelp, binary->path,
                             concat(exam.survey.shown(binary->path), " ", kNoexecFault,
                                    "; move the application to another"));
    if (const std::string unfit =
            gains_rights(binary->path) && binary->is_program && !has_our_links(binary->path)
                ? first_unfit_copy(binary->path, exam.judge)
                : "";
        !unfit.empty())
      exam.result.add(
          "files", Severity::kCannotHelp, binary->path,
          concat(exam.survey.shown(binary->path), " ", kGainsRights, ", or use shimcheck bundle"));
    if (!is_strict || binary->is_program || !wants_executable_stack(binary->path)) continue;
    exam.result.needs_executable_stack = true;
    exam.result.add(
        "files", Severity::kNeedsShim, binary->path,
        concat(exam.survey.shown(binary->path), " asks for an executable stack, which glibc ",
               system_glibc().short_text(), " refuses unless it is told to allow that"));
  }
}

void examine_refusals(const Examination& exam) {
  for (const Binary* binary : exam.survey.in_use()) {
    const std::string& soname = binary->linkage.soname;
    if (const std::string refusal = refusal_of_gpus(binary->path, soname, exam.machine);
        !refusal.empty())
      exam.result.add("libraries", weight_of_library(exam.survey, binary->path, soname),
                      binary->path, concat(exam.survey.shown(binary->path), ": ", refusal));
  }
}

void examine_libstdcxx(const Examination& exam) {
  const auto [first, last] = exam.survey.libraries().equal_range(kLibstdcxx);
  for (auto copy = first; copy != last; ++copy) {
    const Path& file = copy->second;
    if (!is_too_old(file, exam.survey.process(), exam.wide_settings)) continue;
    const auto newer = newer_libstdcxx(file, exam.survey.process(), exam.wide_settings);
    exam.result.add(
        "libstdc++", Severity::kWarning, file,
        concat(exam.survey.shown(file), " is too old for an installed backend. ",
               newer ? concat("`shimcheck run` preloads ", *newer)
                     : "Install a newer libstdc++, for example conda-forge's, and name its "
                       "folder in --search"));
  }
}

}  // namespace

void examine_system(const Examination& exam) {
  if (exam.machine.driver) examine_driver(exam, *exam.machine.driver);
  examine_links(exam);
  examine_restrictions(exam);
  examine_refusals(exam);
  if (!exam.result.failing.empty()) examine_libstdcxx(exam);
}

}  // namespace cudnn_shim::shimcheck
