#include "shimcheck/fetch/offer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "shimcheck/child.h"
#include "shimcheck/scan/diagnosis.h"
#include "support/trust.h"

namespace cudnn_shim::shimcheck {
namespace {

// Installing a package changes the time of site-packages.
std::string state_of(const Target& target) {
  std::vector<Path> paths = target.folders;
  paths.insert(paths.end(), target.files.begin(), target.files.end());
  paths.push_back(target.is_launcher ? target.entry : target.root);
  for (const std::string& python : names_in(target.root / "lib", "python"))
    paths.push_back(target.root / "lib" / python / "site-packages");
  std::string state;
  for (const Path& path : paths) {
    struct stat status {};
    stat(path.c_str(), &status);
    state += concat(path, " ", status.st_mtim.tv_sec, "\n");
  }
  return state;
}

// A script's folder may hold a data set, so only the usual places of code are read.
Target without_data(Target target) {
  const Path& folder = target.script_folder;
  if (std::erase(target.folders, folder) == 0) return target;
  for (const char* name : {"bin", "lib", "lib64"}) {
    std::error_code error;
    if (is_directory(folder / name, error)) target.folders.push_back(folder / name);
  }
  return target;
}

void offer(const Invocation& invocation, const Path& program) {
  const Target target = without_data(find_target(program, invocation.environment));
  const Path folder =
      invocation.environment.user_folder("XDG_CACHE_HOME", ".cache", "cudnn-shim/offered");
  const Path record =
      folder / concat(fnv_hash((target.is_launcher ? target.entry : target.root).native()));
  if (folder.empty() || start_of_text(record) == state_of(target)) return;

  const Survey survey(target, invocation.environment, Survey::Reach::kQuick);
  const Diagnosis diagnosis =
      survey.uses_cuda() ? diagnose(survey, probe_machine_in_child()) : Diagnosis();
  if (diagnosis.needs_download() && diagnosis.worst() != Finding::Severity::kCannotHelp) {
    std::cerr << "shimcheck: " << program.string() << " lacks libraries that can be downloaded.\n";
    Invocation asking = invocation;
    asking.settings = checked_settings(invocation.environment);
    // Standard output is the program's.
    std::streambuf* const own = std::cout.rdbuf(std::cerr.rdbuf());
    const std::shared_ptr<void> restore(nullptr, [own](void*) { std::cout.rdbuf(own); });
    if (fetch_for(survey, asking, {}) != kWorks)
      std::cerr << "To download them later: " << invocation.self << " fetch " << program.string()
                << '\n';
  }
  make_folders(folder);
  std::ofstream(record) << state_of(target);
}

}  // namespace

void offer_to_fetch(const Invocation& invocation, const Path& program) {
  if (isatty(STDIN_FILENO) != 1 || isatty(STDERR_FILENO) != 1 ||
      tcgetpgrp(STDIN_FILENO) != getpgrp())
    return;
  const WaitableChildren waitable;
  try {
    offer(invocation, program);
  } catch (const std::exception&) {
    // The shim says what is missing when the program asks for it.
  }
}

}  // namespace cudnn_shim::shimcheck
