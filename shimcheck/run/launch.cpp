#include "shimcheck/run/launch.h"

#include <algorithm>
#include <set>

#include "capability/startup/copies.h"
#include "shim/guard/children.h"
#include "shimcheck/compilers/xla.h"
#include "shimcheck/layout.h"
#include "shimcheck/libstdcxx.h"
#include "shimcheck/programs.h"
#include "shimcheck/run/compat_driver.h"
#include "shimcheck/run/links.h"

namespace cudnn_shim::shimcheck {
namespace {

// Another C library, such as musl, refuses to start a program with ours preloaded.
bool has_foreign_loader(const Path& program) {
  try {
    const ElfFile file(program);
    const Elf64_Shdr* loader = file.section(".interp");
    return loader != nullptr && file.contents(*loader).find("musl") != std::string::npos;
  } catch (const BadFile&) {
    return false;
  }
}

// Empty if the program has none that is too old.
Path libstdcxx_to_preload(std::vector<Path> copies, const Process& process,
                          const std::vector<Link>& links, const Settings& settings) {
  for (const Link& link : links) {
    if (link.soname == kLibstdcxx && !link.file.empty()) copies.push_back(link.file);
  }
  copies.push_back(find_in_folders(kLibstdcxx, LibrarySearch(process).library_path()));
  const Process bare;
  const Path systems = LibrarySearch(bare).find(kLibstdcxx, {});
  for (const Path& copy : copies) {
    if (copy.empty() || same_file(copy, systems)) continue;
    if (const auto newer = newer_libstdcxx(copy, process, settings))
      return spelled_for_loader(newer->parent_path(), process.environment) / newer->filename();
  }
  return {};
}

std::set<Generation> generations_named_in(const Environment& environment) {
  std::set<Generation> named;
  for (const std::string& folder : split(environment.get(kNamedGenerationsVariable), ":")) {
    if (const Generation generation = generation_in_folder(folder); generation.is_known())
      named.insert(generation);
  }
  return named;
}

void prepend(Environment& environment, const std::string& variable,
             std::vector<std::string> entries) {
  if (entries.empty()) return;
  if (std::string old = environment.get(variable); !old.empty()) entries.push_back(std::move(old));
  environment.set(variable, join(entries, ":"));
}

// What was chosen for the parent is chosen anew.
void remove_ours(Environment& environment, const char* variable, std::vector<std::string> entries,
                 const Path& root) {
  const auto is_ours = [&root](const std::string& entry) {
    return entry.starts_with((root / "").native());
  };
  if (std::erase_if(entries, is_ours) > 0) environment.set(variable, join(entries, ":"));
}

// Its runtime insists on being loaded first, so as to replace malloc. We do not replace that.
void allow_address_sanitizer(Environment& environment, const std::vector<Link>& links) {
  constexpr const char* kOption = "verify_asan_link_order=0";
  const auto is_runtime = [](const std::string& name) {
    return name.find("asan") != std::string::npos;
  };
  const bool is_used = is_runtime(environment.get("LD_PRELOAD")) ||
                       std::any_of(links.begin(), links.end(),
                                   [&](const Link& link) { return is_runtime(link.soname); });
  if (is_used && environment.get("ASAN_OPTIONS").find(kOption) == std::string::npos)
    prepend(environment, "ASAN_OPTIONS", {kOption});
}

// The library path serves a program that is started past the hook, as on another node of a cluster.
std::vector<std::string> shim_folders(const Path& root, const std::set<Path>& preloaded) {
  std::vector<std::string> folders;
  for (const Generation generation : all_generations()) {
    const auto is_its = [generation](const Path& file) {
      return file.parent_path() == generation.folder();
    };
    if (!generation.is_always_replaced() &&
        std::none_of(preloaded.begin(), preloaded.end(), is_its))
      continue;
    installed_file(shim_file(generation));
    folders.push_back(root / generation.folder());
  }
  return folders;
}

}  // namespace

Launching launching_of(const std::vector<std::string>& command, Environment environment,
                       const Path& root, SettingsReader read) {
  remove_ours(environment, "LD_PRELOAD", split(environment.get("LD_PRELOAD"), ": "), root);
  remove_ours(environment, "LD_LIBRARY_PATH",
              entries_of_path(environment.get("LD_LIBRARY_PATH"), ":;"), root);
  const Process process = process_of(command.front(), environment);
  if (has_foreign_loader(process.executable)) return {{}, environment};
  Settings settings;
  std::optional<Machine> machine;
  const Judge judge(
      process, [&settings]() -> const Settings& { return settings; },
      [&machine]() -> const Machine& {
        return machine ? *machine : machine.emplace(probe_machine());
      });
  // Before the judge first asks the driver.
  if (Path folder = way_past_compat_driver(judge.search(), environment); !folder.empty())
    prepend(environment, "LD_LIBRARY_PATH", {std::move(folder)});
  const std::vector<Link> links = links_of(process.executable, judge.search());

  std::error_code error;
  Program program{{process.working_folder / command.front(),
                   std::filesystem::canonical(command.front(), error)}};
  program.add_arguments({command.begin() + 1, command.end()});
  const std::vector<Path> nearby_libstdcxx = libstdcxx_copies_near(program);
  for (const Link& link : links) program.files.push_back(link.file);
  settings = read(environment, program);
  for (const auto& [variable, value] : settings.for_this_program) environment.set(variable, value);
  if (gains_rights(process.executable) && !settings.allows_unfit) {
    if (const std::string unfit = first_unfit_copy(process.executable, judge); !unfit.empty())
      throw UsageError(concat(unfit, ". ", process.executable, " ", kGainsRights));
  }

  const GivenShims named = generations_named_in(environment);
  Plan plan = plan_start(process.executable, judge, named);
  // A preload beats an RPATH, but captures the unversioned calls of other generations, so only what
  // is known to be needed gets one.
  std::set<Path> ours{kExecLibrary, kJitLibrary, kOpenLibrary};
  if (settings.report_capability) ours.insert(kMaskLibrary);
  for (const Generation generation : named) ours.insert(shim_file(generation));
  for (const Step& step : plan.steps) {
    if (step.cure.shim.is_known()) ours.insert(shim_file(step.cure.shim, step.part()));
  }
  std::vector<std::string> entries;
  if (Path newer = libstdcxx_to_preload(nearby_libstdcxx, process, links, settings); !newer.empty())
    entries.push_back(newer);
  for (const Path& file : ours) {
    installed_file(file);
    entries.push_back(root / file);
  }
  for (const Step& step : plan.steps) {
    if (const Path& real = step.cure.file; !real.empty())
      entries.push_back(spelled_for_loader(real.parent_path(), environment) / real.filename());
  }
  const std::vector<std::string> users = split(environment.get("LD_PRELOAD"), ": ");
  std::set<std::string> seen(users.begin(), users.end());
  std::erase_if(entries, [&seen](const std::string& entry) { return !seen.insert(entry).second; });
  allow_address_sanitizer(environment, links);
  supply_xla(process, environment);
  prepend(environment, "LD_LIBRARY_PATH", shim_folders(root, ours));
  prepend(environment, "LD_PRELOAD", entries);
  return {std::move(plan), std::move(environment)};
}

}  // namespace cudnn_shim::shimcheck
