// libpreload-open.so hooks dlopen, for the requests that no library path can steer: a path, a name
// without a version or with a hash, and a plug-in whose RPATH leads to its own copy.
#include "shim/guard/open.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>

#include "capability/search/loading.h"
#include "capability/select/advice.h"
#include "capability/startup/copies.h"
#include "capability/startup/plan.h"
#include "capability/startup/quirk_mask.h"
#include "shim/core/front/hook_settings.h"
#include "shim/core/front/last_words.h"
#include "shim/core/process/probe.h"
#include "shim/core/process/shims.h"
#include "shim/core/tail_jump.h"
#include "shim/driver/definitions.h"
#include "shim/guard/judging.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"
#include "symbols/driver.h"

namespace cudnn_shim::preload {
namespace {

using Dlopen = void* (*)(const char*, int);

Dlopen next_dlopen() {
  static constinit std::atomic<void*> next{nullptr};
  if (next.load() == nullptr) next = next_definition("dlopen");
  return reinterpret_cast<Dlopen>(next.load());
}

// Looking at the process calls dlopen too.
constinit thread_local bool is_deciding = false;

// A backend, and the shim that loads it, must get the very files that they name. A dispatcher is
// the program's own, and should get our parts.
bool is_left_alone(const Path& caller) {
  const auto name = parse_library_name(caller.filename().string());
  return (name && !(name->part.empty() && name->library().main_is_dispatcher)) || is_shim(caller);
}

// The shim will want to look at the library that it displaces, which may be healthy.
void remember_folder(const Path& folder) {
  const std::string line = concat(folder, "\n");
  const char* known = cudnn_shim_marker.asked_folders;
  while (known == nullptr || concat("\n", known).find("\n" + line) == std::string::npos) {
    // The old text stays, since a shim may be reading it. A leak checker finds each in this list.
    struct Text {
      std::string lines;
      const Text* older = nullptr;
    };
    static constinit std::atomic<const Text*> newest{nullptr};
    auto* longer = new Text{concat(known != nullptr ? known : "", line)};
    longer->older = newest.exchange(longer);
    if (cudnn_shim_marker.asked_folders.compare_exchange_strong(known, longer->lines.c_str()))
      return;
  }
}

Process process_to_predict() {
  Process process = this_process();
  std::error_code error;
  process.working_folder = std::filesystem::current_path(error);
  return process;
}

// The loader's own copy of the path, which lasts: we close nothing that we open.
const char* path_of(void* library) {
  link_map* object = nullptr;
  return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &object) == 0 ? object->l_name
                                                                              : nullptr;
}

// Returns the path of what it loaded, or null. The first file with a soname keeps it, so what is
// loaded first beats any RPATH.
const char* apply(const Step& step, int mode) {
  if (step.is_global) mode |= RTLD_GLOBAL;
  if (!step.cure.file.empty())
    return path_of(next_dlopen()(step.cure.file.c_str(), RTLD_LAZY | mode));
  try {
    return step.cure.shim.is_known() ? path_of(open_shim(step.cure.shim, step.part(), mode))
                                     : nullptr;
  } catch (const LoadFailure& failure) {
    settings();
    // A bundle holds only the shims that its application is known to need.
    if (mode != RTLD_NOLOAD)
      log::say(own_folder().filename() == kBundleFolder ? log::Level::kInfo : log::Level::kError,
               failure.what());
    return nullptr;
  }
}

void remember_folders(const Link& link, const LibrarySearch& search) {
  std::error_code error;
  if (const Path real = std::filesystem::canonical(link.file, error); !error && !is_shim(real))
    remember_folder(real.parent_path());
  for (const Path& folder : search.linkage_of(link.requester).runpath) remember_folder(folder);
  remember_folder(link.requester.parent_path());
}

// Hosts try one name after another, so this is no error yet.
void warn_of_unknown_generation(const Library& library) {
  settings();
  log::say_once(library.is_essential ? log::Level::kWarn : log::Level::kInfo,
                "the program asks for ", library.file_prefix(),
                ".so, and no such file tells which ", library.name,
                " it means. If it fails, give shimcheck run ", generation_hint(library));
}

void warn_of_executable_stack(const Path& file) {
  if (!wants_executable_stack(file)) return;
  settings();
  log::say_once(log::Level::kWarn, file,
                " asks for an executable stack, which this C library refuses. If it fails, give "
                "shimcheck run --executable-stack");
}

// Global, so that the plug-in's calls bind to it before they reach the driver or the runtime.
void bring_mask_if_due(const Path& plugin) {
  if (!is_loaded_now(kMaskLibrary) && !is_nvidia_library(plugin.filename().native()) &&
      needs_quirks_mask(plugin, machine))
    next_dlopen()((own_folder() / kMaskLibrary).c_str(), RTLD_NOW | RTLD_GLOBAL);
}

// A program may open thousands of modules. Most bring in nothing but themselves, and this tells so
// in a time that does not depend on how many there are.
bool brings_in_nothing(std::string_view wanted) {
  const std::string_view name = wanted.substr(wanted.rfind('/') + 1);
  if (is_nvidia_library(name)) return false;
  if (name == wanted) return is_loaded_now(name);
  try {
    const ElfFile file(wanted);
    if (file.wants_executable_stack() || !std::ranges::all_of(file.linkage().needed, is_loaded_now))
      return false;
    if (file.section(".nv_fatbin") != nullptr) bring_mask_if_due(std::filesystem::absolute(wanted));
  } catch (const BadFile&) {
    // The loader will say what is wrong with it.
  }
  return true;
}

// The file to open in place of `wanted`, or null for none other.
const char* prepare_to_open(const std::string& wanted, int mode, const void* return_address) {
  const bool only_if_loaded = (mode & RTLD_NOLOAD) != 0;
  if (!only_if_loaded && Path(wanted).filename().native().starts_with("libcuda.so"))
    judge_files_that_slipped_by();
  note_backend({});
  if (brings_in_nothing(wanted)) return nullptr;
  const Path caller = file_containing(return_address);
  if (is_left_alone(caller)) {
    note_backend(wanted);
    return nullptr;
  }

  const Process process = process_to_predict();
  const Judge judge(process, settings, machine);
  GivenShims loaded;
  for (const LoadedShim& shim : loaded_shims(process)) loaded.insert(shim.generation);
  const Plan plan = plan_opening(wanted, caller, judge, loaded);
  const Step& own = plan.steps.back();
  if (only_if_loaded) return own.cure.shim.is_known() ? apply(own, RTLD_NOLOAD) : nullptr;
  if (own.generation.library != nullptr && !own.generation.is_known() && own.part().empty())
    warn_of_unknown_generation(*own.generation.library);
  if (!own.link.file.empty()) bring_mask_if_due(own.link.file);
  const bool is_strict = refuses_executable_stack(process.environment);
  const char* replacement = nullptr;
  for (const Step& step : plan.steps) {
    if (step.generation.library != nullptr) remember_folders(step.link, judge.search());
    if (is_strict && !step.cure.changes_anything()) warn_of_executable_stack(step.link.file);
    replacement = apply(step, RTLD_LOCAL);
  }
  return replacement;
}

// Another namespace has neither our shims nor our hooks.
void refuse_if_unfit(const char* wanted, const void* return_address) {
  Process process = process_to_predict();
  process.loaded.clear();
  const Judge judge(process, settings, machine);
  const LibrarySearch& search = judge.search();
  const std::string unfit = first_unfit_copy(
      search.find(wanted, search.linkage_of(file_containing(return_address))), judge);
  if (unfit.empty()) return;
  const std::string message =
      unfit + ". The shim cannot follow dlmopen there. Put the application in a bundle";
  if (!settings().allows_unfit) end_unfit_process(message);
  log::say_once(log::Level::kWarn, message);
}

template <class Work>
void unless_deciding(Work work) {
  if (is_deciding) return;
  const PostponedCancellation postponed;
  const int saved_errno = errno;
  is_deciding = true;
  try {
    work();
  } catch (const std::exception&) {
    // Out of memory, which the real function will report in its own way.
  }
  is_deciding = false;
  errno = saved_errno;
}

}  // namespace

const Machine& machine() {
  static constinit Once<const Machine> the_machine;
  return the_machine.get([] { return probe_machine_gently(this_process()); });
}

Path own_folder() { return file_containing(&cudnn_shim_marker).parent_path(); }

void* open_shim(Generation generation, std::string_view part, int mode) {
  const std::string soname = generation.soname(part);
  Path file = this_process().loaded_as(soname);
  if (!is_shim(file)) file = own_folder() / generation.folder() / soname;
  if (void* handle = next_dlopen()(file.c_str(), RTLD_NOW | mode)) return handle;
  throw LoadFailure(
      concat("cannot load ", file, "; keep ", kOpenLibrary, " beside the shims' folders"));
}

DEFINE_TAIL_JUMP_HOOK(dlopen, cudnn_shim_decide_dlopen);

extern "C" [[gnu::used]] void* cudnn_shim_decide_dlopen(HookedCall* call) {
  const auto* wanted = static_cast<const char*>(call->first);
  const auto mode = static_cast<int>(reinterpret_cast<std::uintptr_t>(call->second));
  unless_deciding([&] {
    if (wanted == nullptr) return;
    if (const char* other = prepare_to_open(wanted, mode, call->return_address))
      call->first = other;
  });
  return reinterpret_cast<void*>(next_dlopen());
}

DEFINE_TAIL_JUMP_HOOK(dlmopen, cudnn_shim_decide_dlmopen);

extern "C" [[gnu::used]] void* cudnn_shim_decide_dlmopen(HookedCall* call) {
  const auto* wanted = static_cast<const char*>(call->second);
  unless_deciding([&] {
    if (wanted != nullptr && call->first != nullptr) refuse_if_unfit(wanted, call->return_address);
  });
  return next_definition("dlmopen");
}

}  // namespace cudnn_shim::preload
