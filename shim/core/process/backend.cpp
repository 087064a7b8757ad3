#include "shim/core/backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <memory>

#include "capability/search/loading.h"
#include "shim/core/process/rebinding.h"
#include "shim/core/process/shims.h"
#include "shim/core/tail_jump.h"
#include "support/log.h"
#include "support/once_map.h"

namespace cudnn_shim {
namespace {

constexpr const char* kCannotRebind =
    "the program exports some of its names, and they stay captured";

struct CloseLibrary {
  void operator()(void* handle) const { dlclose(handle); }
};
using OpenFile = std::unique_ptr<void, CloseLibrary>;

OpenFile open_library(const Path& file, int scope, int binding = RTLD_NOW) {
  return OpenFile(load_library(file, binding | scope));
}

void* find_in(const std::vector<void*>& libraries, const char* name,
              const std::vector<LoadedShim>& shims) {
  void* found = nullptr;
  for (void* library : libraries) {
    found = dlsym(library, name);
    // dlsym also searches dependencies, which may be our own parts.
    const auto is_ours = [&](const LoadedShim& shim) { return dlsym(shim.handle, name) == found; };
    if (found != nullptr && std::none_of(shims.begin(), shims.end(), is_ours)) break;
    found = nullptr;
  }
  dlerror();  // the host must not read our failed look-ups as its own
  return found;
}

// Whether one of our files has taken the soname of this real one.
bool is_shadowed(const Path& file, const std::vector<LoadedShim>& shims) {
  const auto name = parse_library_name(file.filename().string());
  return name && std::any_of(shims.begin(), shims.end(), [&](const LoadedShim& shim) {
           return shim.generation == name->generation;
         });
}

// Where one of our parts holds a real part's soname, the real files depend on ours, and can find
// each other's private symbols only in the global scope.
bool has_loaded_part(Generation generation, const std::vector<LoadedShim>& shims) {
  return std::any_of(shims.begin(), shims.end(), [generation](const LoadedShim& shim) {
    return shim.generation == generation && shim.is_part;
  });
}

OpenFile open_dependency(const Path& file, const std::vector<LoadedShim>& shims) {
  const auto name = parse_library_name(file.filename().string());
  if (name && has_loaded_part(name->generation, shims)) {
    for (const Part& part : name->generation.parts())
      static_cast<void>(
          open_library(file.parent_path() / name->generation.soname(part.name), RTLD_GLOBAL)
              .release());
  }
  return open_library(file, RTLD_LOCAL);
}

bool is_public_function(std::string_view name) {
  return std::any_of(catalogue().begin(), catalogue().end(), [name](const Library* library) {
    return library->has_backend && is_function_of(*library, name);
  });
}

// The backends whose dlopen we have replaced.
constinit OnceMap<const Candidate*, bool> openers;

}  // namespace

// Takes the place of dlopen in a backend, so that asking for a library by name gives it the real
// one.
extern "C" void cudnn_shim_backend_dlopen();
DEFINE_TAIL_JUMP_HOOK(cudnn_shim_backend_dlopen, cudnn_shim_decide_backend_dlopen);

extern "C" [[gnu::used]] void* cudnn_shim_decide_backend_dlopen(HookedCall* call) {
  const std::string_view name = call->first != nullptr ? static_cast<const char*>(call->first) : "";
  openers.for_each([&](const Candidate* opener, bool) {
    for (const Path& file : opener->late_dependencies) {
      const std::string_view path = file.native();
      if (path.substr(path.rfind('/') + 1) == name) call->first = file.c_str();
    }
  });
  return reinterpret_cast<void*>(&dlopen);
}

Backend::Backend(Candidate candidate, const FunctionTable& table, std::vector<LoadedShim> shims)
    : candidate_(std::move(candidate)),
      generation_(candidate_.generation().number),
      table_(table),
      shims_(std::move(shims)) {
  const bool sonames_taken = has_loaded_part(candidate_.generation(), shims_);
  std::vector<OpenFile> opened;
  opened.reserve(candidate_.dependencies.size() + candidate_.libraries.size());
  for (const Path& file : candidate_.dependencies) opened.push_back(open_dependency(file, shims_));
  // A shim that holds a dependency's soname lacks that library's private functions. They are bound
  // with the public ones, before the first handle is made.
  const auto is_taken = [this](const Path& file) { return is_shadowed(file, shims_); };
  const int binding =
      std::any_of(candidate_.dependencies.begin(), candidate_.dependencies.end(), is_taken)
          ? RTLD_LAZY
          : RTLD_NOW;
  for (const Path& file : candidate_.libraries) {
    const bool is_needed_by_others =
        candidate_.library->main_is_dispatcher || file != candidate_.libraries.back();
    opened.push_back(open_library(
        file, sonames_taken && is_needed_by_others ? RTLD_GLOBAL : RTLD_LOCAL, binding));
    libraries_.push_back(opened.back().get());
  }
  std::vector<void*> files;
  files.reserve(opened.size());
  for (const OpenFile& file : opened) files.push_back(file.get());
  if (!bind_among_themselves(files)) throw LoadFailure(kCannotRebind);
  slots_.reserve(table.rows.size());
  for (const FunctionRow& row : table.rows)
    slots_.push_back(row.exists_in(generation_) ? find(row.name) : nullptr);
  const std::string first_call(candidate_.library->first_call);
  if (find(first_call.c_str()) == nullptr) throw LoadFailure("it has no " + first_call);
  for (OpenFile& library : opened) static_cast<void>(library.release());
}

void* Backend::find(const char* name) const { return find_in(libraries_, name, shims_); }

void Backend::open_late_dependencies() const {
  const std::vector<LoadedShim> shims = loaded_shims(this_process());
  std::vector<void*> real = libraries_;
  bool shadowed =
      !candidate_.library->main_is_dispatcher && has_loaded_part(candidate_.generation(), shims);
  for (const auto* files : {&candidate_.dependencies, &candidate_.late_dependencies}) {
    for (const Path& file : *files) {
      try {
        real.push_back(open_dependency(file, shims).release());
        // The loader knows a file by its soname, and the backend may ask for another name.
        shadowed = shadowed || is_shadowed(file, shims) ||
                   linkage_or_nothing(file).soname != file.filename();
      } catch (const LoadFailure& failure) {
        log::say(log::Level::kWarn, "cannot load ", file, ", which ", candidate_.library->name,
                 " uses (", failure.what(), "); reinstall it");
      }
    }
  }
  // Now with the libraries that it links and the loader found by itself.
  if (!bind_among_themselves(real))
    log::say(log::Level::kWarn, candidate_.path, ": ", kCannotRebind);
  if (shadowed) keep_from_our_shims(real, shims);
}

// The first file with a soname keeps it. Where that is a shim, NVIDIA's libraries would reach
// it in place of the one that they were built for.
void Backend::keep_from_our_shims(const std::vector<void*>& real,
                                  const std::vector<LoadedShim>& shims) const {
  openers.get(&candidate_, [] { return true; });
  const auto target = [&](std::string_view name) -> void* {
    if (name == "dlopen") return reinterpret_cast<void*>(&cudnn_shim_backend_dlopen);
    return is_public_function(name) ? find_in(real, name.data(), shims) : nullptr;
  };
  for (void* library : real) {
    if (!rebind_imports(library, target))
      log::say(log::Level::kWarn, "cannot give ", candidate_.path,
               " the libraries that it was built for, so its calls go through the shims");
  }
}

}  // namespace cudnn_shim
