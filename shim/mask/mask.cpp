// Decides which compute capability a piece of code is shown, where the user asks for a mask.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "capability/elf/elf_file.h"
#include "capability/gpu/masking.h"
#include "capability/search/process.h"
#include "shim/core/front/hook_settings.h"
#include "shim/guard/start_hook.h"
#include "shim/mask/queries.h"
#include "support/postponed_cancellation.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::preload {
namespace {

struct Decision {
  // Another file may be loaded where one was before.
  const void* file_base;
  std::string file_name;
  Path file;
  Version truth;
  Version shown;
  Decision* next;
};

// Only ever grows, so it needs no lock. It has an entry for each asking file and kind of GPU.
constinit std::atomic<Decision*> decisions{nullptr};

std::optional<Version> lowest_mask_for(const Path& file, Version truth) {
  try {
    return must_see_truth(file) ? std::nullopt
                                : lowest_safe_mask(read_modules(ElfFile(file)), truth);
  } catch (const BadFile&) {
    return std::nullopt;  // generated code has no file, and no kernels of its own
  }
}

std::string danger_in(const Path& file, Version lowest, Version wanted) {
  return concat("the kernels of ", file, " run as code for ", lowest.short_text(),
                ", and could be launched wrongly by a program that believes in ",
                wanted.short_text(), ". Set CUDNN_SHIM_REPORT_CC to at least ",
                lowest.short_text());
}

Version decide(const Path& caller, Version truth) {
  const auto& wanted = settings().report_capability;
  if (!wanted || *wanted >= truth || must_see_truth(caller)) return truth;
  const Process process = this_process();
  std::vector<Path> files = process.loaded;
  files.push_back(process.executable);
  Version lowest = *wanted;
  Path newest;
  for (const Path& file : files) {
    const Version own = lowest_mask_for(file, truth).value_or(Version());
    if (own > lowest && may_share_answers(caller, file, process))
      std::tie(lowest, newest) = std::pair(own, file);
  }
  if (!newest.empty()) {
    log::say(log::Level::kWarn, caller, " is shown the true compute capability, ",
             truth.short_text(), ": ", danger_in(newest, lowest, *wanted));
    return truth;
  }
  log::say(log::Level::kInfo, caller, " is shown compute capability ", wanted->short_text(),
           " in place of ", truth.short_text());
  return *wanted;
}

bool is_still_loaded(const Decision& decision) {
  Dl_info info{};
  return decision.file_base == nullptr ||
         (dladdr(decision.file_base, &info) != 0 && decision.file_name == info.dli_fname);
}

// An answer cannot be taken back, and a constructor has no status to fail with.
void stop_if_misled(const Path& file) {
  for (const Decision* known = decisions; known != nullptr; known = known->next) {
    if (known->shown == known->truth || !is_still_loaded(*known)) continue;
    const Version lowest = lowest_mask_for(file, known->truth).value_or(Version());
    if (lowest <= known->shown || !may_share_answers(known->file, file, this_process())) continue;
    log::say(log::Level::kError, "the program is stopped, because ", known->file,
             " was shown a masked compute capability: ", danger_in(file, lowest, known->shown));
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

Version capability_shown_to(const void* return_address, Version truth) {
  Dl_info info{};
  const char* name = dladdr(return_address, &info) != 0 ? info.dli_fname : "";
  for (const Decision* known = decisions; known != nullptr; known = known->next) {
    if (known->file_base == info.dli_fbase && known->file_name == name && known->truth == truth)
      return known->shown;
  }
  try {
    const Path file = file_containing(return_address);
    auto* made = new Decision{info.dli_fbase, name, file, truth, decide(file, truth), decisions};
    while (!decisions.compare_exchange_weak(made->next, made)) {
    }
    return made->shown;
  } catch (const std::exception&) {
    return truth;
  }
}

extern "C" void cudnn_shim_check_mask(const char* path, const link_map* /*object*/) noexcept {
  if (decisions == nullptr) return;
  const PostponedCancellation postponed;
  try {
    stop_if_misled(std::filesystem::absolute(path));
  } catch (const std::exception&) {
    // Out of memory, which the file's own start will report.
  }
}

}  // namespace cudnn_shim::preload
