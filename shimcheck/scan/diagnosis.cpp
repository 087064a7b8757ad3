#include "shimcheck/scan/diagnosis.h"

#include <algorithm>

#include "capability/advice.h"
#include "capability/discovery.h"
#include "capability/gpu_traits.h"
#include "capability/inspection.h"
#include "shimcheck/libstdcxx.h"
#include "symbols/table.h"

namespace cudnn_shim::shimcheck {
namespace {

using Severity = Finding::Severity;

std::string layer_of(Family family) { return to_lower(name_of(family)); }

std::string some_of(std::vector<std::string> names, std::size_t most = 3) {
  const std::size_t more = names.size() - std::min(most, names.size());
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? concat(" and ", more, " more") : "");
}

std::string architectures_in(const std::vector<const Module*>& modules) {
  std::set<DeviceImage> images;
  for (const Module* module : modules) images.insert(module->images.begin(), module->images.end());
  std::vector<std::string> texts;
  for (const DeviceImage& image : images)
    texts.push_back(concat(image.kind == DeviceImage::Kind::kPtx ? "PTX " : "", image));
  return join(texts, ", ");
}

std::size_t count_runnable(const Binary& binary, Version capability, DeviceImage::Kind kind) {
  return static_cast<std::size_t>(
      std::count_if(binary.modules.begin(), binary.modules.end(), [&](const Module& module) {
        const DeviceImage* image = module.image_for(capability);
        return image != nullptr && image->kind == kind;
      }));
}

class Doctor {
 public:
  Doctor(const Survey& survey, const Machine& machine, Settings settings)
      : survey_(survey), machine_(machine), settings_(std::move(settings)) {
    for (const auto& [name, file] : survey.libraries()) {
      if (parse_library_name(name)) settings_.search.push_back(file.parent_path());
    }
  }

  Diagnosis examine() {
    if (machine_.gpus.empty())
      add("driver", Severity::kWarning, {},
          concat(machine_.problem, ". To ask about another machine, give --gpu"));
    std::map<std::pair<Family, int>, std::vector<const Use*>> by_generation;
    for (const Use& use : survey_.uses())
      by_generation[{use.family, use.generation}].push_back(&use);
    for (const auto& [key, uses] : by_generation) examine_generation(key.first, key.second, uses);
    examine_missing();
    std::set<Version> capabilities;
    for (const Gpu& gpu : machine_.gpus) capabilities.insert(gpu.capability);
    for (const Binary* binary : survey_.in_use()) examine_built_in(*binary);
    for (const Binary* binary : survey_.in_use()) {
      for (const Version capability : capabilities) examine_kernels(*binary, capability);
    }
    if (!capabilities.empty()) examine_nvrtc(*capabilities.rbegin());
    if (!result_.failing.empty()) examine_libstdcxx();
    if (!survey_.unreadable().empty())
      add("files", Severity::kWarning, {}, "left out: " + some_of(survey_.unreadable()));
    return std::move(result_);
  }

 private:
  void add(std::string layer, Severity severity, Path file, std::string message) {
    result_.findings.push_back({std::move(layer), severity, std::move(file), std::move(message)});
  }

  const std::vector<Candidate>& candidates(Family family) {
    const auto [entry, is_new] = candidates_.try_emplace(family);
    if (is_new)
      entry->second =
          discover(settings_for(family, settings_), survey_.process(), family).candidates;
    return entry->second;
  }

  void describe_reach(const std::string& library, Family family,
                      const std::vector<const Use*>& uses) {
    for (const bool linked : {true, false}) {
      std::set<std::string> users;
      std::set<std::string> names;
      const Use* first = nullptr;
      for (const Use* use : uses) {
        if (use->is_linked != linked) continue;
        if (first == nullptr) first = use;
        users.insert(use->user->path.filename());
        names.insert(use->name);
      }
      if (first == nullptr) continue;
      const Linkage& linkage = first->user->linkage;
      add(layer_of(family), Severity::kNote, first->user->path,
          concat(library, linked ? " is linked as " : " is opened at run time as ",
                 some_of({names.begin(), names.end()}), " by ",
                 some_of({users.begin(), users.end()}),
                 !linkage.runpath.empty() ? ", with a RUNPATH"
                 : !linkage.rpath.empty() ? ", with an RPATH"
                                          : ""));
    }
  }

  // Why the file that the program would load cannot serve it; empty if it can.
  std::string fault_of(const Use& use) {
    if (use.file.empty()) return concat(use.name, " is not installed");
    std::vector<Path> folders{use.file.parent_path()};
    for (const std::string& folder : settings_.search) folders.emplace_back(folder);
    const LibrarySearch search(survey_.process());
    DependencyCheck dependencies(search, folders);
    for (Installation installation : installations_in(use.file.parent_path(), use.family)) {
      if (!installation.contains(use.file)) continue;
      // A wheel's renamed dispatcher takes its parts from the library path.
      const Path part = installation.parts.empty() && use.generation == 8
                            ? search.find(part_soname("ops_infer", 8), {})
                            : Path();
      for (const Installation& other : installations_in(part.parent_path(), use.family)) {
        if (other.contains(part)) installation = other;
      }
      const Candidate candidate = inspect(installation, dependencies);
      const Verdict verdict = judge(candidate, machine_, use.generation);
      return verdict.usable
                 ? ""
                 : concat("its own ", name_of(use.family), " ", candidate.version_text(), " at ",
                          survey_.shown(use.file), " will not work: ", verdict.reason);
    }
    return {};
  }

  void examine_generation(Family family, int generation, const std::vector<const Use*>& uses) {
    const std::string layer = layer_of(family);
    const Path user = uses.front()->user->path;
    describe_reach(generation != 0 ? library_text(generation) : std::string(name_of(family)),
                   family, uses);
    if (generation == 0) {
      return add(
          layer, Severity::kWarning, user,
          concat("nothing tells which ", name_of(family), " that is; give `shimcheck run` ",
                 family == Family::kCudnn ? "--generation N" : "--cublas VERSION", " if it fails"));
    }
    std::set<Path> seen;
    bool is_bundled = false;
    for (const Use* use : uses) {
      is_bundled = is_bundled || is_shim(use->file);
      if (is_shim(use->file) || !seen.insert(use->file).second ||
          result_.failing.contains(generation))
        continue;
      const std::string fault = fault_of(*use);
      if (fault.empty()) continue;
      result_.failing.insert(generation);
      add(layer, has_shim(generation) ? Severity::kNeedsShim : Severity::kCannotHelp,
          use->user->path,
          fault + (has_shim(generation) ? ""
                                        : concat(". There is no shim for ",
                                                 library_text(generation), "; install it")));
    }
    if (!has_shim(generation)) return;
    result_.decisions[generation] =
        select(machine_, candidates(family), generation, settings_for(family, settings_));
    if (!is_bundled && !result_.failing.contains(generation))
      return add(layer, Severity::kNote, {},
                 concat("its ", library_text(generation), " needs no shim here"));
    examine_imports(family, generation, uses);
    examine_backend(generation, is_bundled && !result_.failing.contains(generation));
  }

  void examine_backend(int generation, bool is_bundled) {
    const Family family = family_of(generation);
    const Decision& decision = result_.decisions[generation];
    if (const Judged* chosen = decision.chosen()) {
      return add(layer_of(family), Severity::kNote, chosen->candidate.path,
                 concat(is_bundled ? "the shim in it serves " : "the shim can serve ",
                        library_text(generation), " with ", chosen->candidate.version_text(),
                        " at ", chosen->candidate.path));
    }
    std::set<std::string> reasons;
    for (const auto& [candidate, verdict] : decision.candidates) {
      if (candidate.version)
        reasons.insert(
            concat(candidate.version_text(), ": ", verdict.usable ? "not named" : verdict.reason));
    }
    const Advice advice = what_to_install(machine_, generation);
    result_.failing.insert(generation);
    add(layer_of(family),
        advice.conda_packages.empty() && advice.pip_packages.empty() ? Severity::kCannotHelp
                                                                     : Severity::kNeedsShim,
        {},
        concat(
            "no installed ", name_of(family), " can serve it",
            reasons.empty() ? "" : concat(" (", join({reasons.begin(), reasons.end()}, "; "), ")"),
            ". ", remedy(machine_, generation, settings_for(family, settings_))));
  }

  void examine_imports(Family family, int generation, const std::vector<const Use*>& uses) {
    std::set<const Binary*> users;
    for (const Use* use : uses) {
      if (!use->is_linked || !users.insert(use->user).second) continue;
      std::set<std::string> unserved = use->user->mentions(family).imports;
      for (const FunctionRow& row : function_table()) {
        if (row.exists_in(generation)) unserved.erase(row.name);
      }
      if (unserved.empty()) continue;
      add(layer_of(family), Severity::kCannotHelp, use->user->path,
          concat(survey_.shown(use->user->path), " imports ",
                 some_of({unserved.begin(), unserved.end()}, 10), ", which the ",
                 library_text(generation), " shim does not have"));
    }
  }

  void examine_missing() {
    for (const Link& link : survey_.missing()) {
      const auto name = parse_library_name(link.soname);
      const bool is_ours = name && name->generation != 0 && has_shim(name->generation);
      add("libraries", is_ours ? Severity::kNeedsShim : Severity::kCannotHelp, link.requester,
          concat(
              link.soname, ", which ", survey_.shown(link.requester), " needs, is missing. ",
              is_ours
                  ? "The shim supplies it"
                  : "The shim cannot supply it: install it, or put its folder on LD_LIBRARY_PATH"));
    }
  }

  void examine_built_in(const Binary& binary) {
    for (const Family family : {Family::kCudnn, Family::kCublas}) {
      if (!binary.mentions(family).is_built_in) continue;
      // A cuBLAS with machine code for this GPU is healthy wherever it lives.
      const auto runs = [&binary](const Gpu& gpu) {
        return 2 * count_runnable(binary, gpu.capability, DeviceImage::Kind::kMachineCode) >
               binary.modules.size();
      };
      const bool is_healthy = family == Family::kCublas &&
                              std::all_of(machine_.gpus.begin(), machine_.gpus.end(), runs);
      add(layer_of(family), is_healthy ? Severity::kNote : Severity::kCannotHelp, binary.path,
          concat(survey_.shown(binary.path), " has ", name_of(family),
                 " linked statically, so its calls never leave the file and no shim can reach them",
                 is_healthy ? ""
                            : ". If it fails on this GPU, use a newer build, or one that links it "
                              "dynamically"));
    }
  }

  // A library that serves a few of a framework's operations, as MAGMA does for PyTorch: the file
  // that does the deep learning is another, and its kernels run.
  bool is_accessory(const Binary& binary, Version capability) const {
    bool is_elsewhere = false;
    for (const Use& use : survey_.uses()) {
      if (use.family != Family::kCudnn) continue;
      if (use.user == &binary) return false;
      for (const Module& module : use.user->modules)
        is_elsewhere = is_elsewhere || module.image_for(capability) != nullptr;
    }
    return is_elsewhere && !binary.is_program;
  }

  void examine_kernels(const Binary& binary, Version capability) {
    std::vector<const Module*> dead;
    for (const Module& module : binary.modules) {
      if (module.image_for(capability) == nullptr) dead.push_back(&module);
    }
    const std::size_t ptx = count_runnable(binary, capability, DeviceImage::Kind::kPtx);
    const std::string file = survey_.shown(binary.path);
    const std::size_t all = binary.modules.size();
    const std::string gpu = "compute capability " + capability.short_text();
    // Tuned libraries hold modules for one architecture each, and choose among them. NVIDIA's other
    // libraries are linked far more often than they are called.
    if (!dead.empty() && dead.size() == all) {
      const bool is_fatal = !binary.is_nvidias && !is_accessory(binary, capability);
      add("kernels", is_fatal ? Severity::kCannotHelp : Severity::kWarning, binary.path,
          concat(file, " has no code that can run on ", gpu, " (it has ", architectures_in(dead),
                 is_fatal ? "). No shim can replace its kernels: it must be rebuilt for this GPU"
                          : "), so whatever calls it will fail"));
    } else if (!dead.empty() && (ptx > 0 || 2 * dead.size() > all)) {
      add("kernels", Severity::kWarning, binary.path,
          concat(dead.size(), " of the ", all, " modules in ", file, " cannot run on ", gpu,
                 " (they have ", architectures_in(dead), "), and whatever needs them will fail"));
    }
    result_.needs_compiling = result_.needs_compiling || ptx > 0;
    if (ptx > 0)
      add("kernels", Severity::kWarning, binary.path,
          concat(file, " has only PTX for ", gpu, " in ", ptx, " of ", all,
                 " modules, which the driver must first compile"));
    if (ptx == 0 && dead.size() < all && !binary.is_nvidias)
      add("kernels", Severity::kNote, binary.path, concat(file, " has machine code for ", gpu));
  }

  void examine_nvrtc(Version capability) {
    for (const Binary& binary : survey_.binaries()) {
      if (!binary.linkage.soname.starts_with("libnvrtc.") &&
          !(binary.linkage.soname.starts_with("libnvrtc-") &&
            binary.linkage.soname.find("builtins") == std::string::npos))
        continue;
      const auto toolkit = toolkit_of_nvrtc(binary);
      const auto newest = toolkit ? newest_target_of(*toolkit) : std::nullopt;
      if (!newest || capability <= *newest) continue;
      add("nvrtc", Severity::kWarning, binary.path,
          concat(
              "NVRTC ", toolkit->short_text(), " at ", survey_.shown(binary.path),
              " is too old for this GPU: it compiles for ", newest->short_text(),
              " at most. If the program reports an invalid architecture, run it with --report-cc ",
              newest->short_text()));
    }
  }

  // Its soname stopped following the toolkit at 11.2. Its companion's never did.
  static std::optional<Version> toolkit_of_nvrtc(const Binary& binary) {
    std::error_code error;
    std::vector<std::string> names = names_in(binary.path.parent_path(), "libnvrtc-builtins.so.");
    names.push_back(std::filesystem::weakly_canonical(binary.path, error).filename());
    const std::string& soname = binary.linkage.soname;
    const std::vector<std::string> own = split(soname.substr(soname.find(".so") + 3), ".");
    std::optional<Version> found;
    for (const std::string& name : names) {
      const std::vector<std::string> numbers =
          split(name.substr(std::min(name.find(".so"), name.size() - 3) + 3), ".");
      if (numbers.size() >= 2 && !own.empty() && numbers[0] == own[0])
        found = std::max(found, Version::parse(concat(numbers[0], ".", numbers[1])));
    }
    return found;
  }

  void examine_libstdcxx() {
    const auto [first, last] = survey_.libraries().equal_range(kLibstdcxx);
    for (auto copy = first; copy != last; ++copy) {
      const Path& file = copy->second;
      if (!is_too_old(file, survey_.process(), settings_)) continue;
      const auto newer = newer_libstdcxx(file, survey_.process(), settings_);
      add("libstdc++", Severity::kWarning, file,
          concat(survey_.shown(file), " is too old for an installed backend. ",
                 newer ? concat("`shimcheck run` preloads ", *newer)
                       : "Install a newer libstdc++, for example conda-forge's, and name its "
                         "folder in --search"));
    }
  }

  const Survey& survey_;
  const Machine& machine_;
  Settings settings_;
  std::map<Family, std::vector<Candidate>> candidates_;
  Diagnosis result_;
};

}  // namespace

Diagnosis diagnose(const Survey& survey, const Machine& machine, const Settings& settings) {
  return Doctor(survey, machine, settings).examine();
}

}  // namespace cudnn_shim::shimcheck
