#include "shimcheck/fetch/download.h"

#include <fcntl.h>

#include <algorithm>

#include "capability/search/discovery.h"
#include "capability/search/tools.h"
#include "shimcheck/fetch/supervision.h"
#include "shimcheck/fetch/workshop.h"
#include "symbols/packages.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

std::string fault_of_home(const Destination& destination) {
  const Path& home = destination.home;
  if (!make_folders(home) || access(home.c_str(), W_OK) != 0)
    return concat("cannot write to ", home, "; set XDG_DATA_HOME to a folder of yours");
  if (is_on_noexec_mount(home))
    return concat(home, " ", kNoexecFault, "; set XDG_DATA_HOME to a folder on another");
  if (const std::string objection = Trust(destination.grounds).objection(home); !objection.empty())
    return concat("the shim would not load it, because ", objection,
                  ". XDG_DATA_HOME moves the folder for downloads");
  return {};
}

// A umask would not do: packages bring their own modes, and a default access list overrides it.
void close_to_strangers(const Path& folder) {
  const auto close = [](const fs::directory_entry& entry) {
    if (!entry.is_symlink())
      fs::permissions(entry, fs::perms::group_write | fs::perms::others_write,
                      fs::perm_options::remove);
  };
  close(fs::directory_entry(folder));
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) close(entry);
}

// Returns what went wrong, or nothing.
std::string build_in(Workshop& workshop, const Path& folder, const Download& download,
                     const Machine& machine, const Environment& environment) {
  const Installer& installer = download.installer;
  const Path scratch = workshop.folder() / "scratch";
  fs::create_directory(scratch);
  std::vector<std::string> command = installer.command;
  command.push_back(folder);
  command.insert(command.end(), download.packages.begin(), download.packages.end());
  if (const int status = supervise(command, installer.environment_from(environment, scratch),
                                   [&workshop] { workshop.show_life(); });
      status != 0)
    return concat(installer.name, " failed with status ", status,
                  ", and has said why above. If it does not name a cause, check the network and "
                  "the free space in ",
                  workshop.folder().parent_path());
  std::error_code error;
  fs::remove_all(scratch, error);
  for (const Want& want : download.wants) {
    if (const Verdict verdict = what_meets(want, folder, machine).verdict; !verdict.usable)
      return concat("what ", installer.name, " installed does not fit: ", verdict.reason);
  }
  close_to_strangers(folder);
  syncfs(FileDescriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
  return {};
}

}  // namespace

Path Download::folder_in(const Path& home) const {
  constexpr std::size_t kLongest = 160;
  const std::string name = join(split(join(packages, "+"), "=~<>*"), "-");
  return home /
         (name.size() <= kLongest ? name : concat(name.substr(0, kLongest), "-", fnv_hash(name)));
}

int Download::megabytes() const {
  int sum = 0;
  for (const std::string& package : packages) sum += download_megabytes(package);
  return sum;
}

Judged what_meets(const Want& want, const Path& folder, const Machine& machine) {
  Judged absent{{}, {false, false, "the packages hold no such library"}};
  if (want.is_program()) {
    Judged found{{}, {true, false, {}}};
    found.candidate.path = tool_below(folder, Path("bin") / want.soname);
    return found.candidate.path.empty() ? absent : found;
  }
  Settings settings;
  const Process bare;
  if (!want.generation.is_known()) {
    settings.backends[&kAnyLibrary].path = folder;
    for (const Place& place : places_to_search(settings, bare, LibrarySearch(bare), kAnyLibrary)) {
      Judged found{{}, {true, false, {}}};
      found.candidate.path = find_in_folders(want.soname, {place.folder});
      if (place.named && !found.candidate.path.empty()) return found;
    }
    return absent;
  }
  const Library& library = *want.generation.library;
  settings.backends[&library].path = folder;
  std::vector<Candidate> candidates = discover(settings, bare, library).candidates;
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.named; });
  const Decision decision = select(machine, candidates, want.generation, settings);
  if (decision.chosen() != nullptr) return *decision.chosen();
  return decision.candidates.empty() ? absent : decision.candidates.front();
}

bool Download::is_at(const Destination& destination) const {
  const Trust trust(destination.grounds);
  return std::all_of(wants.begin(), wants.end(), [&](const Want& want) {
    const auto [found, verdict] =
        what_meets(want, folder_in(destination.home), destination.machine);
    const auto is_trusted = [&trust](const Path& file) { return trust.objection(file).empty(); };
    return verdict.usable && is_trusted(found.path) &&
           std::all_of(found.libraries.begin(), found.libraries.end(), is_trusted);
  });
}

std::string Download::install(const Destination& destination,
                              const Environment& environment) const {
  if (std::string fault = fault_of_home(destination); !fault.empty()) return fault;
  const PostponedEnd postponed;
  const auto workshop = Workshop::take_turn(destination.home, join(packages, ", "), [&] {
    return PostponedEnd::is_due() || is_at(destination);
  });
  if (!workshop) return PostponedEnd::is_due() ? "it was interrupted" : "";
  const Path built = workshop->folder() / "packages";
  std::string problem = build_in(*workshop, built, *this, destination.machine, environment);
  if (!workshop->is_intact())
    problem = "it was suspended for so long that another fetch removed its files; run it again";

  // Where two machines did not see each other in time, the first to finish wins.
  const Path folder = folder_in(destination.home);
  std::error_code error;
  if (problem.empty()) fs::rename(built, folder, error);
  if (error && !is_at(destination)) {
    fs::rename(folder, workshop->folder() / "replaced", error);
    fs::rename(built, folder, error);
  }
  if (is_at(destination)) return {};
  if (!problem.empty()) return problem;
  return error ? concat("cannot replace ", folder, " (", error.message(), "); remove it")
               : concat("the shim does not trust ", folder,
                        ", though it was closed to others; set XDG_DATA_HOME to a folder on a disk "
                        "that keeps owners and modes");
}

}  // namespace cudnn_shim::shimcheck
