#include <algorithm>

#include "capability/search/places.h"
#include "shimcheck/bundle/traces.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/layout.h"
#include "shimcheck/libstdcxx.h"
#include "shimcheck/scan/examination.h"

namespace cudnn_shim::shimcheck {
namespace {

const Binary* binary_at(const Survey& survey, const Path& path) {
  const auto found = std::find_if(survey.in_use().begin(), survey.in_use().end(),
                                  [&path](const Binary* binary) { return binary->path == path; });
  return found != survey.in_use().end() ? *found : nullptr;
}

void report_uncured(const Examination& exam, const Link& link, const std::string& fault) {
  if (is_our_link(link.soname) && bundle_around(link.requester).empty())
    return exam.result.add("libraries", Severity::kCannotHelp, link.requester,
                           concat(fault, ". It is of a bundle whose ", kBundleFolder, " is gone. ",
                                  kLostBundleAdvice));
  const auto name = parse_library_name(link.soname);
  const std::string soname = name && !name->is_renamed && name->generation.is_known()
                                 ? name->generation.soname()
                                 : link.soname;
  if (const auto package = real_package_of(soname, exam.machine, exam.toolkit())) {
    exam.result.wants.push_back({{}, link.soname, *package});
    return exam.result.add("libraries", Severity::kNeedsShim, link.requester,
                           concat(fault, ". ", package->text));
  }
  exam.result.add("libraries", Severity::kCannotHelp, link.requester,
                  concat(fault, ". The shim cannot supply it: ",
                         link.file.empty() ? "install it, or put its folder on LD_LIBRARY_PATH"
                                           : "install one that fits this GPU and driver"));
}

void examine_link(const Examination& exam, const Link& link) {
  const auto name = parse_library_name(link.soname);
  const bool has_shim = name && name->generation.has_shim();
  const std::string subject =
      concat(link.soname, ", which ", exam.survey.shown(link.requester), " needs, ");
  const Binary* user = binary_at(exam.survey, link.requester);
  const bool is_hooked = user != nullptr && has_bundled_hook(*user, kOpenLibrary);
  const Cure cure = has_shim && name->library().has_backend ? Cure() : exam.judge.cure(link);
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
    if (link.file.empty() && exam.result.failing.contains(name->generation))
      exam.result.add("libraries", Severity::kNeedsShim, link.requester,
                      fault + ". The shim supplies it");
    return;
  }
  if (link.file.empty() || !cure.fault.empty()) report_uncured(exam, link, fault);
}

void examine_links(const Examination& exam) {
  std::vector<Link> links = exam.survey.links();
  for (const Use& use : exam.survey.uses()) {
    // A program that names several releases takes whichever it finds.
    const bool has_rival =
        std::any_of(exam.survey.uses().begin(), exam.survey.uses().end(), [&use](const Use& other) {
          return other.user == use.user && other.generation.library == use.generation.library &&
                 other.name != use.name;
        });
    if (!use.is_linked && !has_rival && parse_library_name(use.name)->generation.is_known() &&
        !(use.generation.has_shim() && use.generation.library->has_backend))
      links.push_back({use.name, use.file, use.user->path});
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
        const DeviceImage* image = module.image_for(gpu.capability);
        if (image != nullptr && image->kind == DeviceImage::Kind::kPtx)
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
    if (!is_strict || binary->is_program || !wants_executable_stack(binary->path)) continue;
    exam.result.needs_executable_stack = true;
    exam.result.add(
        "files", Severity::kNeedsShim, binary->path,
        concat(exam.survey.shown(binary->path), " asks for an executable stack, which glibc ",
               system_glibc().short_text(), " refuses unless it is told to allow that"));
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
  if (!exam.result.failing.empty()) examine_libstdcxx(exam);
}

}  // namespace cudnn_shim::shimcheck
