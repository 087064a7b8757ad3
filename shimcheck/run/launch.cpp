#include "shimcheck/run/launch.h"
#include "support/trust.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "capability/startup/judge.h"
#include "capability/startup/static_copies.h"
#include "shim/inject/children.h"
#include "shimcheck/layout.h"
#include "shimcheck/libstdcxx.h"
#include "shimcheck/programs.h"

namespace cudnn_shim::shimcheck {
namespace {

bool is_plain_name(const Path& path) {
  return path.is_absolute() && path.string().find_first_of(" :;$") == std::string::npos;
}

// Whoever could change the folder could choose the code that runs.
bool make_own_folder(const Path& folder) {
  make_folders(folder);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         Trust({}).objection(folder).empty();
}

// What is to be loaded before all that the program links.
struct Preloads {
  std::set<Path> ours;  // below the root
  std::vector<Path> real;
};

// A preload beats an RPATH, but captures the unversioned calls of other generations, so only what
// is known to be needed gets one.
void add_cures(const Path& file, const std::vector<Link>& links, const Judge& judge,
               std::set<Generation> generations, Preloads& preloads) {
  for (const Generation generation : generations) preloads.ours.insert(shim_file(generation));
  std::vector<LibraryName> linked;
  std::set<Path> replaced;
  const auto add_real = [&](const Path& real) {
    if (real.empty() || std::count(preloads.real.begin(), preloads.real.end(), real) > 0) return;
    preloads.real.push_back(real);
    add_cures(real, links_of(real, judge.search()), judge, {}, preloads);
  };
  // Returns whether something else is loaded in its place.
  const auto add_cure = [&](const Link& link) {
    auto name = parse_library_name(link.soname);
    if (name) name->generation = generation_asked_for(*name, link.file);
    const bool is_certain =
        name && (name->generation.is_always_replaced() ||
                 name->generation.facts().replacement == Replacement::kIfLinked);
    const Cure cure = is_certain ? Cure{{}, name->generation} : judge.cure(link);
    if (name) linked.push_back(*name);
    if (cure.shim.is_known()) generations.insert(cure.shim);
    add_real(cure.file);
    return cure.changes_anything();
  };
  for (const Link& link : links) {
    if (replaced.contains(link.requester) || add_cure(link)) replaced.insert(link.file);
  }
  for (const Link& link : links_relied_on(file, links, replaced, judge.search())) {
    if (!add_cure(link)) add_real(link.file);
  }
  for (const LibraryName& name : linked) {
    if (generations.contains(name.generation) &&
        (name.part.empty() || name.generation.has_part(name.part)))
      preloads.ours.insert(shim_file(name.generation, name.part));
  }
}

// Whether code that we cannot see from here may come in, as a plug-in or another program, or the
// file has static copies.
bool needs_hooks(const Path& file) {
  if (file.empty() || file.filename() == "libc.so.6" ||
      parse_library_name(file.filename().string()))
    return false;
  try {
    const ElfFile elf(file);
    const std::vector<std::string> imports = elf.imported_names();
    const auto loads_more = [](const std::string& name) {
      return name == "dlopen" || name == "system" || name == "popen" || name.starts_with("exec") ||
             name.starts_with("posix_spawn");
    };
    return std::any_of(imports.begin(), imports.end(), loads_more) ||
           !find_static_copies(elf).empty();
  } catch (const BadFile&) {
    return true;  // a script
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
    for (const Generation generation : all_generations()) {
      if (generation.folder() == folder) named.insert(generation);
    }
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
void remove_ours(Environment& environment, const std::string& variable, const Path& root) {
  std::vector<std::string> entries = entries_of_path(environment.get(variable), ":");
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

void add_hooks(const Process& process, const std::vector<Link>& links, const Settings& settings,
               std::set<Path>& files) {
  const auto any_link = [&links](auto condition) {
    return std::any_of(links.begin(), links.end(), condition);
  };
  const bool is_open_ended = needs_hooks(process.executable) ||
                             any_link([](const Link& link) { return needs_hooks(link.file); });
  if (is_open_ended) files.insert({kExecLibrary, kOpenLibrary});
  // A static CUDA runtime opens the driver, so it counts as loading more.
  if (is_open_ended || any_link([](const Link& link) { return is_nvidia_library(link.soname); }))
    files.insert(kJitLibrary);
  if (settings.report_capability) files.insert(kMaskLibrary);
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

Path spelled_for_loader(const Path& folder, const Environment& environment) {
  if (is_plain_name(folder)) return folder;
  for (const Path& home :
       {Path(environment.user_folder("XDG_CACHE_HOME", ".cache", "cudnn-shim/links")),
        Path(concat("/tmp/cudnn-shim-", geteuid()))}) {
    if (!is_plain_name(home) || !make_own_folder(home)) continue;
    Path link = home / concat(fnv_hash(folder.native()));
    std::error_code error;
    std::filesystem::create_directory_symlink(folder, link, error);
    if (same_file(link, folder)) return link;
  }
  throw UsageError(concat("the loader cannot take the name ", folder,
                          ", and no link to it could be made; set XDG_CACHE_HOME to a folder of "
                          "yours without a space or a colon in its name"));
}

Environment environment_for(const std::vector<std::string>& command, Environment environment,
                            const Path& root, SettingsReader read) {
  for (const char* variable : {"LD_PRELOAD", "LD_LIBRARY_PATH"})
    remove_ours(environment, variable, root);
  const Process process = process_of(command.front(), environment);
  Settings settings;
  std::optional<Machine> machine;
  const Judge judge(
      process, [&settings]() -> const Settings& { return settings; },
      [&machine]() -> const Machine& {
        return machine ? *machine : machine.emplace(probe_machine());
      });
  const std::vector<Link> links = links_of(process.executable, judge.search());

  std::error_code error;
  Program program{{process.working_folder / command.front(),
                   std::filesystem::canonical(command.front(), error)}};
  program.add_arguments({command.begin() + 1, command.end()});
  const std::vector<Path> nearby_libstdcxx = libstdcxx_copies_near(program);
  for (const Link& link : links) program.files.push_back(link.file);
  settings = read(environment, program);
  for (const auto& [variable, value] : settings.for_this_program) environment.set(variable, value);

  Preloads preloads;
  add_cures(process.executable, links, judge, generations_named_in(environment), preloads);
  add_hooks(process, links, settings, preloads.ours);
  std::vector<std::string> entries;
  if (Path newer = libstdcxx_to_preload(nearby_libstdcxx, process, links, settings); !newer.empty())
    entries.push_back(newer);
  for (const Path& file : preloads.ours) {
    installed_file(file);
    entries.push_back(root / file);
  }
  for (const Path& file : preloads.real)
    entries.push_back(spelled_for_loader(file.parent_path(), environment) / file.filename());
  std::erase_if(entries, [&environment](const std::string& entry) {
    return environment.get("LD_PRELOAD").find(entry) != std::string::npos;
  });
  if (!entries.empty()) allow_address_sanitizer(environment, links);
  prepend(environment, "LD_LIBRARY_PATH", shim_folders(root, preloads.ours));
  prepend(environment, "LD_PRELOAD", entries);
  return environment;
}

}  // namespace cudnn_shim::shimcheck
