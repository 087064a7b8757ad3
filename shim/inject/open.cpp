// libpreload-open.so hooks dlopen, for the requests that no library path can steer: a path, a name
// without a version or with a hash, and a plug-in whose RPATH leads to its own copy.
#include "shim/inject/open.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>

#include "capability/search/loading.h"
#include "capability/select/advice.h"
#include "capability/startup/judge.h"
#include "capability/startup/mentions.h"
#include "capability/startup/quirk_mask.h"
#include "shim/core/process/probe.h"
#include "shim/core/process/shims.h"
#include "shim/core/tail_jump.h"
#include "shim/inject/common.h"
#include "shim/inject/redirection.h"
#include "shim/inject/start_hook.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"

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

constinit thread_local bool last_open_was_a_backends = false;

class Request {
 public:
  explicit Request(const void* return_address)
      : caller_(file_containing(return_address)),
        process_(process_to_predict()),
        judge_(process_, settings, machine) {}

  // The file to open in place of `wanted`, or null for none other.
  const char* redirect(const std::string& wanted, int mode) {
    last_open_was_a_backends = is_left_alone(caller_);
    if (last_open_was_a_backends) return nullptr;
    const bool only_if_loaded = (mode & RTLD_NOLOAD) != 0;
    Link link{wanted, judge_.search().find(wanted, judge_.search().linkage_of(caller_)), caller_};
    const auto name = parse_library_name(Path(wanted).filename().string());
    const Cure cure = name ? cure_for(link, *name) : cure_unless_loaded(link);
    if (cure.shim.is_known())
      return path_of_shim(cure.shim, *name, only_if_loaded ? RTLD_NOLOAD : RTLD_LOCAL);
    if (only_if_loaded) return nullptr;
    if (!cure.file.empty()) return load_first(cure.file);
    if (link.file.empty()) return nullptr;
    // Global, so that the plug-in's calls bind to it before they reach the driver or the runtime.
    if (!judge_.search().is_loaded(kMaskLibrary) && needs_quirks_mask(link.file, machine))
      next_dlopen()((own_folder() / kMaskLibrary).c_str(), RTLD_NOW | RTLD_GLOBAL);
    prepare_for_plugin(link.file);
    return nullptr;
  }

 private:
  static Process process_to_predict() {
    Process process = this_process();
    std::error_code error;
    process.working_folder = std::filesystem::current_path(error);
    return process;
  }

  // The first file with a soname keeps it, so what is loaded first beats any RPATH. A file with a
  // hashed soname is loaded regardless, and only the global scope comes before it.
  void prepare_for_plugin(const Path& plugin) {
    const std::vector<Link> links = links_of(plugin, judge_.search());
    std::set<Path> replaced;
    for (const Link& link : links) {
      const auto name = parse_library_name(link.soname);
      const bool is_moot = replaced.contains(link.requester);
      const Cure cure = is_moot ? Cure() : name ? cure_for(link, *name) : judge_.cure(link);
      if (is_moot || cure.changes_anything()) replaced.insert(link.file);
      if (cure.shim.is_known()) path_of_shim(cure.shim, *name, scope_for(*name));
      if (!cure.file.empty()) load_first(cure.file);
    }
    // Only the global scope can stand for the dependencies of a library that is replaced.
    for (const Link& link : links_relied_on(plugin, links, replaced, judge_.search())) {
      const auto name = parse_library_name(link.soname);
      const Cure cure = name ? cure_for(link, *name) : Cure();
      if (cure.shim.is_known())
        path_of_shim(cure.shim, *name, RTLD_GLOBAL);
      else
        load_first(link.file, RTLD_GLOBAL);
    }
    // A real library cannot use our parts: if one file is replaced, all are.
    for (const Link& link : links) {
      const auto name = parse_library_name(link.soname);
      const Generation generation = name ? loaded_generation(*name) : Generation();
      if (generation.is_known()) path_of_shim(generation, *name, scope_for(*name));
    }
    warn_of_executable_stack(plugin, links);
  }

  static int scope_for(const LibraryName& name) {
    return name.is_renamed ? RTLD_GLOBAL : RTLD_LOCAL;
  }

  const char* load_first(const Path& file, int scope = RTLD_LOCAL) {
    if (!loading_.insert(file).second) return nullptr;
    prepare_for_plugin(file);
    return path_of(next_dlopen()(file.c_str(), RTLD_LAZY | scope));
  }

  Cure cure_unless_loaded(const Link& link) const {
    return judge_.search().is_loaded(link.soname) ? Cure() : judge_.cure(link);
  }

  static Generation loaded_generation(const LibraryName& name) {
    for (const LoadedShim& shim : loaded_shims(this_process())) {
      if (name.generation.is_known() ? shim.generation == name.generation
                                     : shim.generation.library == &name.library())
        return with_part(shim.generation, name);
    }
    return {};
  }

  static Generation with_part(Generation generation, const LibraryName& name) {
    return generation.is_known() && (name.part.empty() || generation.has_part(name.part))
               ? generation
               : Generation();
  }

  Cure cure_for(Link link, const LibraryName& name) const {
    // The shim will want to look at what it displaces, which may be healthy.
    const bool is_ours = is_shim(link.file);
    std::error_code error;
    if (const Path real = std::filesystem::canonical(link.file, error); !error && !is_ours)
      remember_folder(real.parent_path());
    const Linkage& linkage = judge_.search().linkage_of(link.requester);
    std::for_each(linkage.runpath.begin(), linkage.runpath.end(), remember_folder);
    remember_folder(link.requester.parent_path());
    if (is_ours) return {};
    if (const Generation loaded = loaded_generation(name); loaded.is_known()) return {{}, loaded};

    const Generation generation = generation_meant(name, link);
    if (!generation.is_known()) return {};
    const std::string soname = generation.soname(name.part);
    if (judge_.search().is_loaded(soname) && !generation.is_always_replaced()) return {};
    // A dispatcher tries longer names first, and must not be given a shim because they are absent.
    if (link.file.empty() && parse_library_name(link.requester.filename().string()))
      link = {soname, judge_.search().find(soname, linkage), link.requester};
    Cure cure = judge_.cure(link, generation);
    cure.shim = with_part(cure.shim, name);
    return cure;
  }

  // For a name without a version, the functions that the caller looks up may tell.
  static Generation generation_meant(const LibraryName& name, const Link& link) {
    const Generation named = generation_asked_for(name, link.file);
    if (name.generation.is_known() || !name.part.empty()) return named;
    const Library& library = name.library();
    std::vector<Generation> possible;
    try {
      possible = generations_with(functions_named_in(ElfFile(link.requester), library), library);
    } catch (const BadFile&) {
      return named;
    }
    if (possible.size() == 1) return possible.front();
    if (named.is_known()) return named;
    const Generation stated = generation_stated_for(link.requester, library);
    if (!stated.is_known()) warn_of_unknown_generation(library);
    return stated;
  }

  // Hosts try one name after another, so this is no error yet.
  static void warn_of_unknown_generation(const Library& library) {
    settings();
    log::say_once(library.is_essential ? log::Level::kWarn : log::Level::kInfo,
                  "the program asks for ", library.file_prefix(),
                  ".so, and no such file tells which ", library.name,
                  " it means. If it fails, give shimcheck run ", generation_hint(library));
  }

  void warn_of_executable_stack(const Path& plugin, std::vector<Link> links) const {
    if (!refuses_executable_stack(process_.environment)) return;
    links.push_back({{}, plugin, {}});
    for (const Link& link : links) {
      if (!wants_executable_stack(link.file)) continue;
      settings();
      log::say_once(log::Level::kWarn, link.file,
                    " asks for an executable stack, which this C "
                    "library refuses. If it fails, give shimcheck run --executable-stack");
    }
  }

  // The loader's own copy of the path, which lasts: we close nothing that we open.
  static const char* path_of(void* library) {
    link_map* object = nullptr;
    return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &object) == 0 ? object->l_name
                                                                                : nullptr;
  }

  static const char* path_of_shim(Generation generation, const LibraryName& name, int mode) {
    try {
      return path_of(open_shim(generation, name.part, mode));
    } catch (const LoadFailure& failure) {
      settings();
      // A bundle holds only the shims that its application is known to need.
      if (mode != RTLD_NOLOAD)
        log::say(own_folder().filename() == kBundleFolder ? log::Level::kInfo : log::Level::kError,
                 failure.what());
      return nullptr;
    }
  }

  Path caller_;
  Process process_;
  Judge judge_;
  std::set<Path> loading_;
};

}  // namespace

const Machine& machine() {
  static constinit Once<const Machine> the_machine;
  return the_machine.get([] { return probe_machine_gently(this_process()); });
}

void warn_if_unfit(const Path& file) {
  const auto name = parse_library_name(file.filename().string());
  if (!name || !name->library().is_essential || last_open_was_a_backends || is_shim(file)) return;
  const Process process = this_process();
  // A file with a hashed name is loaded even where a shim gets its calls.
  for (const LoadedShim& shim : loaded_shims(process)) {
    if (shim.generation == name->generation) return;
  }
  const std::string fault = Judge(process, settings, machine).fault_on_this_gpu(file);
  if (fault.empty()) return;
  settings();
  const Generation generation = generation_asked_for(*name, file);
  log::say_once(
      log::Level::kWarn, "the program has loaded the ", generation, " in ", file.parent_path(),
      ", which may give wrong results: ", fault, ". The shim could not take its place",
      generation.has_shim() ? concat("; give shimcheck run ", generation_flag(name->library()), " ",
                                     generation.name())
                            : "");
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
  if (wanted != nullptr && !is_deciding) {
    const PostponedCancellation postponed;
    const int saved_errno = errno;
    is_deciding = true;
    try {
      const auto mode = static_cast<int>(reinterpret_cast<std::uintptr_t>(call->second));
      if (const char* shim = Request(call->return_address).redirect(wanted, mode))
        call->first = shim;
    } catch (const std::exception&) {
      // Out of memory, which the real dlopen will report in its own way.
    }
    is_deciding = false;
    errno = saved_errno;
  }
  return reinterpret_cast<void*>(next_dlopen());
}

extern "C" void cudnn_shim_check_libraries(const char* path, const link_map* object) noexcept {
  redirect_static_copies(path, *object);
}

}  // namespace cudnn_shim::preload
