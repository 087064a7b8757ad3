// `shimcheck run`: starts a program so that it reaches the shim.
#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "capability/library_search.h"
#include "shimcheck/commands.h"
#include "support/command.h"
#include "symbols/libraries.h"

namespace cudnn_shim::shimcheck {
namespace {

Path find_program(const std::string& name, const Environment& environment) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string& folder : split(environment.get("PATH"), ":")) {
    std::error_code error;
    Path file = Path(folder) / name;
    if (std::filesystem::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0)
      return file;
  }
  throw UsageError(concat("cannot find ", name, " on PATH; give its path"));
}

// Every soname that the program or one of its libraries is linked to.
std::set<std::string> linked_sonames(const Path& program, const Environment& environment) {
  Process process;
  std::error_code error;
  process.environment = environment;
  process.executable = std::filesystem::canonical(program, error);
  const LibrarySearch search(process);
  std::set<std::string> sonames;
  for (std::vector<Path> pending{process.executable}; !pending.empty();) {
    const Linkage linkage = linkage_or_nothing(pending.back());
    pending.pop_back();
    for (const std::string& soname : linkage.needed) {
      if (sonames.insert(soname).second && !soname.starts_with("libcudnn"))
        pending.push_back(search.find(soname, linkage));
    }
  }
  return sonames;
}

// The loader's lists have no quoting, so a folder with a separator or a token in its name is
// reached through a descriptor that the program inherits.
std::string spelled_for_loader(const Path& folder) {
  if (folder.string().find_first_of(" :;$") == std::string::npos) return folder;
  return concat("/proc/", getpid(), "/fd/", open(folder.c_str(), O_PATH | O_DIRECTORY));
}

void prepend(Environment& environment, const std::string& variable,
             std::vector<std::string> entries) {
  if (entries.empty()) return;
  if (std::string old = environment.get(variable); !old.empty()) entries.push_back(std::move(old));
  environment.set(variable, join(entries, ":"));
}

}  // namespace

int run(const Invocation& invocation, const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("run needs a program: shimcheck run [flags] -- PROGRAM ARGS");
  Environment environment = invocation.environment;
  const Path program = find_program(options.command.front(), environment);
  std::set<std::string> needed = linked_sonames(program, environment);
  for (const int generation : options.generations) needed.insert(main_soname(generation));

  // The library path serves whatever is opened by name later. A preload also beats an RPATH, but
  // captures the unversioned calls of other generations, so only what is known to be needed gets
  // one.
  std::vector<std::string> folders;
  std::vector<std::string> preloads;
  for (int generation = kFirstGeneration; generation <= kLastGeneration; ++generation) {
    std::vector<std::string> sonames{main_soname(generation)};
    for (const std::string_view part : parts_of(generation))
      sonames.push_back(part_soname(part, generation));
    std::erase_if(sonames,
                  [&needed](const std::string& soname) { return !needed.contains(soname); });
    // A cuDNN 9 that comes with a plug-in may be newer than the functions that we export.
    if (sonames.empty() && generation == kLastGeneration) continue;
    const Path folder = shim_folder(generation);
    if (!std::filesystem::exists(folder / main_soname(generation))) {
      throw UsageError(
          concat(folder / main_soname(generation),
                 " is missing; keep shimcheck's bin and lib folders together, or reinstall it"));
    }
    folders.push_back(spelled_for_loader(folder));
    for (const std::string& soname : sonames)
      preloads.push_back(concat(folders.back(), "/", soname));
  }
  prepend(environment, "LD_LIBRARY_PATH", folders);
  prepend(environment, "LD_PRELOAD", preloads);

  const Command command(options.command, environment);
  execvpe(program.c_str(), command.argv(), command.envp());
  throw UsageError(concat("cannot start ", program, ": ", std::generic_category().message(errno),
                          "; check its path and that it is executable"));
}

}  // namespace cudnn_shim::shimcheck
