#include "shim/loader/backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <memory>

#include "support/log.h"
#include "symbols/table.h"

namespace cudnn_shim {
namespace {

struct CloseLibrary {
  void operator()(void* handle) const { dlclose(handle); }
};
using Library = std::unique_ptr<void, CloseLibrary>;

std::string loader_error() {
  const char* text = dlerror();
  return text != nullptr ? text : "unknown error";
}

Library open_library(const Path& file, int scope) {
  Library library(dlopen(file.c_str(), RTLD_NOW | scope));
  if (library == nullptr) throw LoadFailure(loader_error());
  return library;
}

}  // namespace

Backend::Backend(Candidate candidate, std::vector<LoadedShim> shims)
    : candidate_(std::move(candidate)),
      generation_(candidate_.generation()),
      shims_(std::move(shims)) {
  // Where one of our parts already holds a real part's soname, the real ones depend on ours, and
  // can find each other's private symbols only in the global scope.
  const bool sonames_taken =
      std::any_of(shims_.begin(), shims_.end(), [this](const LoadedShim& shim) {
        return shim.marker->generation == generation_ && shim.file_name.starts_with("libcudnn_");
      });
  std::vector<Library> opened;
  for (const Path& file : candidate_.dependencies) opened.push_back(open_library(file, RTLD_LOCAL));
  for (const Path& file : candidate_.libraries) {
    opened.push_back(open_library(file, sonames_taken ? RTLD_GLOBAL : RTLD_LOCAL));
    libraries_.push_back(opened.back().get());
  }
  const auto rows = function_table();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].exists_in(generation_)) slots_[i] = find(rows[i].name);
  }
  if (slot(ROW_ID(Create, 2)) == nullptr) throw LoadFailure("it has no cudnnCreate");
  for (Library& library : opened) static_cast<void>(library.release());
}

void* Backend::find(const char* name) const {
  void* found = nullptr;
  for (void* library : libraries_) {
    found = dlsym(library, name);
    // dlsym also searches dependencies, which may be our own parts.
    const auto is_ours = [&](const LoadedShim& shim) { return dlsym(shim.handle, name) == found; };
    if (found != nullptr && std::none_of(shims_.begin(), shims_.end(), is_ours)) break;
    found = nullptr;
  }
  dlerror();  // the host must not read our failed look-ups as its own
  return found;
}

void Backend::open_late_dependencies() const {
  for (const Path& file : candidate_.late_dependencies) {
    if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
      log::say(log::Level::kWarn, "cannot load ", file, ", which cuDNN uses (", loader_error(),
               "); reinstall it");
    }
  }
}

}  // namespace cudnn_shim
