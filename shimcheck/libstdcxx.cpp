#include "shimcheck/libstdcxx.h"

#include <algorithm>
#include <set>

#include "capability/search/discovery.h"

namespace cudnn_shim::shimcheck {
namespace {

std::set<std::string> versions_of(const Path& library) {
  try {
    const std::vector<std::string> versions = ElfFile(library).defined_versions();
    return {versions.begin(), versions.end()};
  } catch (const BadFile&) {
    return {};
  }
}

}  // namespace

std::vector<Path> libstdcxx_copies_near(const Program& program) {
  std::set<Path> copies;
  for (const Path& file : program.files) {
    for (const Path& root : {file, file.parent_path(), file.parent_path().parent_path()}) {
      for (const char* below : {"", "lib", "lib64", "env/lib", "sys/os/glnxa64"}) {
        if (Path copy = find_in_folders(kLibstdcxx, {root / below}); !copy.empty())
          copies.insert(std::move(copy));
      }
    }
  }
  return {copies.begin(), copies.end()};
}

bool is_too_old(const Path& libstdcxx, Process process, const Settings& settings) {
  process.loaded = {libstdcxx};
  for (const Library* library : libraries_with_backends()) {
    for (const Candidate& candidate : discover(settings, process, *library).candidates) {
      if (candidate.needs_newer_libstdcxx) return true;
    }
  }
  return false;
}

std::optional<Path> newer_libstdcxx(const Path& old, const Process& process,
                                    const Settings& settings) {
  const Process bare;
  std::vector<Path> copies{LibrarySearch(bare).find(kLibstdcxx, {})};
  for (const Place& place :
       places_to_search(settings, process, LibrarySearch(process), default_library())) {
    copies.push_back(trusted_library_in(place, kLibstdcxx));
  }
  // The fullest, since the program's later libraries may have counted on any of them.
  std::optional<Path> best;
  std::set<std::string> served = versions_of(old);
  for (const Path& copy : copies) {
    const std::set<std::string> offered = versions_of(copy);
    if (offered.size() > served.size() &&
        std::includes(offered.begin(), offered.end(), served.begin(), served.end())) {
      best = copy;
      served = offered;
    }
  }
  return best && is_too_old(old, process, settings) ? best : std::nullopt;
}

}  // namespace cudnn_shim::shimcheck
