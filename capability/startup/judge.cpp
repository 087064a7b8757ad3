#include "capability/startup/judge.h"

#include <algorithm>

#include "capability/search/discovery.h"
#include "capability/search/inspection.h"
#include "capability/search/python_package.h"
#include "capability/select/advice.h"
#include "capability/startup/companions.h"
#include "capability/startup/static_copies.h"
#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

// A symbol version that the loader will insist on, and the file lacks; empty if there is none.
std::string version_lacking(const Link& link, const Path& file) {
  try {
    const std::vector<std::string> defined = ElfFile(file).defined_versions();
    for (const VersionNeed& need : ElfFile(link.requester).version_needs()) {
      if (need.library == link.soname && !defined.empty() &&
          std::find(defined.begin(), defined.end(), need.version) == defined.end())
        return need.version;
    }
  } catch (const BadFile&) {
    // Let the loader be the judge.
  }
  return {};
}

// The start of a library holds the hash of its build, and the sizes of all its sections.
bool is_same_build(const Path& a, const Path& b) {
  std::error_code error;
  return same_file(a, b) ||
         (std::filesystem::file_size(a, error) == std::filesystem::file_size(b, error) &&
          start_of_text(a) == start_of_text(b));
}

}  // namespace

bool refuses_executable_stack(const Environment& environment) {
  return system_glibc() >= kGlibcRefusingExecutableStacks &&
         environment.get("GLIBC_TUNABLES").find(kExecutableStackTunable) == std::string::npos;
}

bool wants_executable_stack(const Path& file) {
  try {
    return ElfFile(file).wants_executable_stack();
  } catch (const BadFile&) {
    return false;
  }
}

Judge::Judge(const Process& process, std::function<const Settings&()> settings,
             std::function<const Machine&()> machine)
    : process_(process),
      search_(process),
      settings_(std::move(settings)),
      machine_(std::move(machine)) {}

Cure Judge::cure(const Link& link, Generation generation) const {
  const std::string file_name = Path(link.soname).filename();
  const bool is_nvidias = is_nvidia_library(file_name) && file_name != kDriverSoname;
  if (!is_nvidias || is_shim(link.file)) return {};
  const Fault fault = fault_of(link, generation);
  const bool has_shim = generation.is_known() && generation.has_shim();
  if (has_shim && generation.library->has_backend) {
    const bool is_asked_for = generation.facts().replacement == Replacement::kIfLinked
                                  ? link.is_at_start
                                  : generation.is_always_replaced() ||
                                        settings_().backend_of(*generation.library).is_given();
    const bool is_wanted = is_asked_for || is_worth_curing(fault, link, generation);
    return {fault.text, is_wanted ? generation : Generation()};
  }
  if (fault.text.empty()) return {};
  // A stand-in without a backend is only the second choice.
  const Path real = fault.is_certain ? find_elsewhere(link, generation) : Path();
  return {fault.text, real.empty() && has_shim ? generation : Generation(), real};
}

// A library that may work is kept until something better is installed.
bool Judge::is_worth_curing(const Fault& fault, const Link& link, Generation generation) const {
  if (fault.text.empty()) return false;
  if (fault.is_certain) return true;
  const Decision decision = decide(generation, link.requester);
  return fault.has_only_ptx ? decision.has_machine_code() : decision.chosen() != nullptr;
}

Judge::Fault Judge::fault_of(const Link& link, Generation generation) const {
  if (link.file.empty()) return {concat(link.soname, " is not on the loader's path")};
  if (is_on_noexec_mount(link.file)) return {concat(link.file, " ", kNoexecFault)};
  if (const std::string version = version_lacking(link, link.file); !version.empty())
    return {concat(link.file, " is another release: it lacks the symbol version ", version)};
  if (is_replaceable_companion(link.soname)) return {lack_of_code(link.file, machine_())};
  if (!generation.is_known() || !generation.library->has_backend) return {};
  if (!generation.has_shim() && !generation.library->is_essential) {
    const std::optional<Unfit> unfit = unfit_for_gpus(link.file);
    return {unfit ? concat(link.file, " will not work: ", unfit->fault) : ""};
  }
  return fault_of_installation(link, generation);
}

std::optional<Candidate> Judge::candidate_holding(const Path& file, const Library& library) const {
  DependencyCheck dependencies(search_, {});
  for (const Installation& installation : installations_in(file.parent_path(), library)) {
    if (installation.contains(file)) return inspect(installation, dependencies);
  }
  return std::nullopt;
}

Judge::Fault Judge::fault_of_installation(const Link& link, Generation generation) const {
  const Library& library = *generation.library;
  const auto name = parse_library_name(link.file.filename().string());
  Path file = link.file;
  if (name && name->part.empty() && !generation.parts().empty()) {
    if (std::string fault = fault_of_parts(file, generation); !fault.empty()) return {fault};
    // The parts that a dispatcher finds are what computes.
    if (library.main_is_dispatcher)
      file = part_found_by(file, generation, generation.parts().front().name, search_);
    if (is_shim(file)) return {};
  }
  const auto candidate = candidate_holding(file, library);
  if (!candidate) return {};
  Verdict verdict = judge(*candidate, machine_(), generation);
  if (verdict.usable && candidate->generation() != generation)
    verdict = {false, false, concat("it is not the ", generation, " that the program expects")};
  if (verdict.usable) verdict.reason = fault_of_release(*candidate, link);
  if (verdict.reason.empty())
    return verdict.needs_compiling ? fault_of_ptx(*candidate, link, generation) : Fault();
  return {concat("its own ", library.name, " ", candidate->version_text(), " at ", file,
                 " will not work: ", verdict.reason),
          candidate->defect.empty()};
}

// Code that was written for older GPUs can be wrong when it is compiled for this one.
Judge::Fault Judge::fault_of_ptx(const Candidate& candidate, const Link& link,
                                 Generation generation) const {
  if (!generation.has_shim() || !(package_with_machine_code(machine_(), generation) ||
                                  decide(generation, link.requester).has_machine_code()))
    return {};
  return {concat("its own ", candidate.library->name, " ", candidate.version_text(), " at ",
                 candidate.path, " has only PTX for this GPU, which may give wrong results"),
          false, true};
}

// Parts find each other by bare name, so the library path can put another release's first.
std::string Judge::fault_of_parts(const Path& main, Generation generation) const {
  const bool is_dispatcher = generation.library->main_is_dispatcher;
  Path home = is_dispatcher ? Path() : main.parent_path();
  for (const Part& part : generation.parts()) {
    const std::string soname = generation.soname(part.name);
    const Path found = part_found_by(main, generation, part.name, search_);
    // A wheel renames the parts that are linked, and an older release may lack a later one.
    if (found.empty() && is_dispatcher && home.empty())
      return concat(main.lexically_normal(), " opens ", soname,
                    ", which is not on the loader's path");
    if (found.empty() || is_shim(found)) continue;
    if (home.empty()) home = found.parent_path();
    const Path own = find_in_folders(soname, {home});
    if (!own.empty() && !search_.is_loaded(soname) && !is_same_build(own, found))
      return concat(main, " would be mixed with ", found, ", which is of another release");
  }
  return {};
}

// A framework refuses a release before the one that it was built with.
std::string Judge::fault_of_release(const Candidate& candidate, const Link& link) const {
  const Library& library = *candidate.library;
  const Path package = package_around(link.requester);
  const auto oldest =
      library.can_show != nullptr ? oldest_release_for(package, library) : std::nullopt;
  if (is_earlier_minor(candidate.version, oldest))
    return concat(package.filename(), " asks for ", oldest->short_text(), " or later");
  // A dispatcher's own parts can be hidden as a whole library can.
  Path own = find_in_folders(link.soname, search_.linkage_of(link.requester).runpath);
  if (own.empty()) own = link.file;
  const auto shadowed = same_file(own.parent_path(), candidate.path.parent_path())
                            ? std::nullopt
                            : candidate_holding(own, library);
  if (shadowed && is_earlier_minor(candidate.version, shadowed->version))
    return concat("the library path puts it before the program's own, later ", own);
  return {};
}

std::optional<Judge::Unfit> Judge::unfit_for_gpus(const Path& file) const {
  const auto name = library_name_of(search_.linkage_of(file).soname, file);
  if (!name || !name->library().has_backend) return std::nullopt;
  auto candidate = candidate_holding(file, name->library());
  // Programs unpack libraries under temporary names, and people rename them.
  if (!candidate || candidate->code.empty()) {
    DependencyCheck dependencies(search_, {});
    candidate = inspect_alone(file, name->generation, dependencies);
  }
  std::string fault = fault_on_gpus(*candidate, machine_());
  if (fault.empty()) return std::nullopt;
  return Unfit{{candidate->version, candidate->cuda}, std::move(fault)};
}

Process Judge::process_for(const Path& requester) const {
  Process process = process_;
  process.working_folder.clear();
  process.requester = requester;
  const Linkage& linkage = search_.linkage_of(requester);
  for (const auto* folders : {&linkage.rpath, &linkage.runpath})
    process.asked_folders.insert(process.asked_folders.end(), folders->begin(), folders->end());
  process.asked_folders.push_back(requester.parent_path());
  return process;
}

Decision Judge::decide(Generation generation, const Path& requester) const {
  return select(machine_(),
                discover(settings_(), process_for(requester), *generation.library).candidates,
                generation, settings_());
}

Path Judge::shared_library_for(const StaticCopy& copy, const Path& holder) const {
  if (copy.accessory == nullptr ||
      std::ranges::count(copy.functions, copy.accessory->sign_of_shared_abi, &Symbol::name) == 0)
    return {};
  return find_elsewhere({std::string(copy.accessory->shared_soname), {}, holder}, {});
}

// Wherever a backend would be looked for.
Path Judge::find_elsewhere(const Link& link, Generation generation) const {
  if (link.soname.find('/') != std::string::npos) return {};
  // Packages have no file by a name without a version.
  const auto name = parse_library_name(link.soname);
  const std::string soname = name && !name->generation.is_known() && generation.is_known()
                                 ? generation.soname(name->part)
                                 : without_hash(link.soname);
  const bool is_judged_by_code = is_replaceable_companion(soname);
  const Process process = process_for(link.requester);
  for (const Place& place :
       places_to_search(settings_(), process, LibrarySearch(process), kAnyLibrary)) {
    Path file = trusted_library_in(place, soname);
    if (!file.empty() && !same_file(file, link.file) && !is_shim(file) &&
        !is_on_noexec_mount(file) && version_lacking(link, file).empty() &&
        !(generation.is_known() && unfit_for_gpus(file)) &&
        (!is_judged_by_code || can_replace(file, link.file, machine_())))
      return file;
  }
  return {};
}

}  // namespace cudnn_shim
