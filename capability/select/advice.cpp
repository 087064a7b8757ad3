#include "capability/select/advice.h"

#include <algorithm>

#include "support/text.h"
#include "symbols/packages.h"

namespace cudnn_shim {
namespace {

constexpr const char* kUpdateDriver =
    "Update the NVIDIA driver to one that supports CUDA 12, then run shimcheck";

constexpr const char* kGpuIsTooOld =
    "This GPU is too old for every release that can be fetched; install the program's own CUDA "
    "toolkit";

Advice install(std::vector<std::string> pip, std::vector<std::string> conda) {
  std::vector<std::string> words = conda;
  for (std::string& word : words) {
    if (word.find('<') != std::string::npos) word = concat("'", word, "'");
  }
  std::string text =
      "Install one with: " + (pip.empty() ? "conda install -c conda-forge " + join(words, " ")
                                          : "pip install " + join(pip, " "));
  return {std::move(pip), std::move(conda), std::move(text)};
}

Advice nothing(std::string why) { return {{}, {}, std::move(why)}; }

bool has_old_glibc(const Machine& machine) {
  return machine.glibc.value_or(system_glibc()) < kGlibcOfNewWheels;
}

// No wheel for an old glibc is built for CUDA 13, or has code for Blackwell.
Advice install_on(const Machine& machine, Packages packages) {
  const bool has_blackwell = std::any_of(machine.gpus.begin(), machine.gpus.end(),
                                         [](const Gpu& gpu) { return gpu.capability.major >= 10; });
  bool has_wheels = true;
  for (std::string& requirement : packages.pip) {
    const std::string_view last =
        has_old_glibc(machine) ? last_wheel_for_old_glibc(requirement) : "";
    if (last.empty()) continue;
    requirement = last;
    has_wheels = !has_blackwell;
  }
  return install(has_wheels ? packages.pip : std::vector<std::string>(), packages.conda);
}

// A requirement such as "nvidia-x-cu13==9.19.0.56" or "nvidia-x~=13.1".
bool names_build(const std::string& requirement, const Candidate& candidate) {
  const std::size_t equals = requirement.rfind('=');
  const std::size_t flavour = requirement.find("-cu1");
  if (equals == std::string::npos || !candidate.version || !candidate.defect.empty() ||
      !requirement.starts_with(concat("nvidia-", candidate.library->stem)))
    return false;
  const bool is_of_toolkit = flavour == std::string::npos || !candidate.cuda ||
                             requirement.substr(flavour + 3, 2) == concat(candidate.cuda->major);
  return is_of_toolkit &&
         (requirement.substr(equals + 1) + ".").starts_with(candidate.version->short_text() + ".");
}

Version driver_for_wheels(const Machine& machine) {
  // With nothing known, the build that covers the most GPUs and drivers.
  constexpr Version kLastOf12{12, 9};
  const Version driver = machine.driver.value_or(kLastOf12);
  return has_old_glibc(machine) ? std::min(driver, kLastOf12) : driver;
}

// A later GPU than the build knows is left to its PTX.
Packages backend_packages(Version gpu, Version driver, Generation generation) {
  const Library& library = *generation.library;
  if (library.backend_packages != nullptr)
    return library.backend_packages(gpu, driver, generation.number);
  bool is_too_old = true;
  for (const RealPackage& build : library.distribution.builds) {
    if (gpu < build.oldest_gpu || parse_library_name(build.soname)->generation < generation)
      continue;
    if (build.toolkit <= driver) return {split(build.pip, " "), split(build.conda, " ")};
    is_too_old = false;
  }
  return {{}, {}, is_too_old ? kGpuIsTooOld : ""};
}

}  // namespace

Advice what_to_install(const Machine& machine, Generation generation,
                       const std::vector<Judged>& rejected) {
  const Version driver = driver_for_wheels(machine);
  Version oldest{machine.gpus.empty() ? 5 : 9999};
  for (const Gpu& gpu : machine.gpus) {
    oldest = std::min(oldest, gpu.capability);
    if (gpu.capability.major >= 10 && driver.major < 12) return nothing(kUpdateDriver);
  }
  const Packages packages = backend_packages(oldest, driver, generation);
  if (packages.pip.empty() && packages.conda.empty())
    return nothing(concat(packages.why_none.empty() ? kUpdateDriver : packages.why_none));
  Advice advice = install_on(machine, packages);
  for (const auto& [candidate, verdict] : rejected) {
    if (!verdict.usable && candidate.missing_required.empty() && !advice.pip_packages.empty() &&
        names_build(advice.pip_packages.front(), candidate))
      return nothing(
          concat("The best build that this release knows is installed, and does not "
                 "fit. Look for a later ",
                 generation.library->name, " from NVIDIA that lists this GPU"));
  }
  return advice;
}

std::optional<Advice> package_with_machine_code(const Machine& machine, Generation generation) {
  Advice advice = what_to_install(machine, generation);
  const auto is_known = [](const Gpu& gpu) { return gpu.capability < kFirstUnknownGpu; };
  if (!advice.can_install() || !std::all_of(machine.gpus.begin(), machine.gpus.end(), is_known))
    return std::nullopt;
  return advice;
}

std::optional<Advice> real_package_of(std::string_view soname, const Machine& machine,
                                      std::optional<Version> toolkit) {
  std::optional<RealPackage> best;
  for (const RealPackage& package : real_packages()) {
    const auto fits = [&package](const Gpu& gpu) {
      return gpu.capability >= package.oldest_gpu && gpu.capability < package.end_gpu;
    };
    if (package.soname != soname || package.toolkit > driver_for_wheels(machine) ||
        !std::all_of(machine.gpus.begin(), machine.gpus.end(), fits))
      continue;
    if (!best || (toolkit && toolkit->major == package.toolkit.major)) best = package;
  }
  if (!best) return std::nullopt;
  return install_on(machine, {split(best->pip, " "), split(best->conda, " ")});
}

std::string generation_flag(const Library& library) {
  return concat("--", is_default(library) ? "generation" : library.stem);
}

std::string generation_hint(const Library& library) {
  return generation_flag(library) + (is_default(library) ? " N" : " VERSION");
}

std::string remedy(const Decision& decision, const Machine& machine, Generation generation,
                   const Settings& settings) {
  const Library& library = *generation.library;
  if (settings.backend_of(library).is_given())
    return concat("Point ", backend_variable(library), " at a ", library.name,
                  " that works, or unset it");
  return what_to_install(machine, generation, decision.candidates).text;
}

std::string explain_refusal(const Decision& decision, const Machine& machine, Generation generation,
                            const Settings& settings) {
  const Library& library = *generation.library;
  const NamedBackend named = settings.backend_of(library);
  std::string message = named.is_given()
                            ? concat(backend_variable(library), "=", named.path, named.version,
                                     " names no ", library.name, " that can serve")
                            : concat("no installed ", library.name, " can serve");
  message += concat(" this ", generation, " program (", machine, ")");
  for (const auto& [candidate, verdict] : decision.candidates) {
    // `shimcheck run` puts many of those on the library path.
    if (candidate.is_ours && !candidate.named) continue;
    message += concat("\n  ", verdict.usable ? "not named " : "rejected ", candidate.version_text(),
                      " at ", candidate.path, " (", candidate.origin, "): ", verdict.reason);
  }
  if (!machine.problem.empty()) message += "\n  Also, " + machine.problem;
  for (const std::string& folder : settings.missing_search())
    message += concat("\n  Also, ", folder, " is to be searched, and does not exist");
  const std::string flag =
      is_default(library) ? "" : concat(" ", generation_flag(library), " ", generation.name());
  message += "\n  " + remedy(decision, machine, generation, settings);
  if (!named.is_given() && !machine.gpus.empty() &&
      what_to_install(machine, generation, decision.candidates).can_install())
    message += concat("\n  `shimcheck fetch ", generation_flag(library), " ", generation.name(),
                      "` does that for you");
  return concat(message, "\n  `shimcheck explain", flag, "` lists every place searched");
}

}  // namespace cudnn_shim
