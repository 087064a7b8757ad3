#include "shim/kernels/nvrtc_search.h"

#include <algorithm>

#include "capability/search/loading.h"
#include "capability/search/places.h"
#include "shim/core/front/host.h"
#include "shim/kernels/compiler.h"

namespace cudnn_shim::kernels {
namespace {

// NVRTC opens these by their name alone, which starts with its own major version.
std::vector<Path> builtins_of(const Path& nvrtc) {
  const std::string major = split(nvrtc.filename().string(), ".").at(2);
  std::vector<Path> files;
  for (const std::string& name :
       names_in(nvrtc.parent_path(), concat("libnvrtc-builtins.so.", major, ".")))
    files.push_back(nvrtc.parent_path() / name);
  return files;
}

// Throws LoadFailure.
void* load_nvrtc(const Path& file) {
  for (const Path& builtins : builtins_of(file)) load_library(builtins, RTLD_NOW);
  return load_library(file, RTLD_NOW);
}

// Empty unless it is there, and trusted with its builtins.
Path trusted_nvrtc_in(const Place& place, const std::string& soname) {
  Path file = trusted_library_in(place, soname);
  for (const Path& builtins : file.empty() ? std::vector<Path>() : builtins_of(file)) {
    if (!objection_to(place, builtins).empty()) return {};
  }
  return file;
}

// Those of the backend and its companions come first.
std::vector<Place> places_of_nvrtc(const Process& process) {
  const std::vector<Place> usual =
      places_to_search(settings(), process, LibrarySearch(process), default_library());
  const Candidate& backend = loaded_backend().candidate();
  const auto trust = usual.at(0).trust;
  std::vector<Place> places{{backend.path.parent_path(), {}, backend.named, false, trust}};
  for (const Path& file : backend.companions)
    places.push_back({file.parent_path(), {}, false, false, trust});
  places.insert(places.end(), usual.begin(), usual.end());
  return places;
}

}  // namespace

std::vector<Path> installed_nvrtcs(int driver_major) {
  const Process process = this_process();
  const std::vector<Place> places = places_of_nvrtc(process);
  std::vector<Path> files;
  const auto add = [&files](const Path& file) {
    const auto is_same = [&file](const Path& known) { return same_file(known, file); };
    if (!file.empty() && !is_shim(file) && std::none_of(files.begin(), files.end(), is_same))
      files.push_back(file);
  };
  for (int major = driver_major; major >= 11; --major) {
    const std::string soname = concat("libnvrtc.so.", major, major == 11 ? ".2" : "");
    add(process.loaded_as(soname));
    for (const Place& place : places) add(trusted_nvrtc_in(place, soname));
  }
  return files;
}

std::string compile_with_first_able(const std::vector<Path>& compilers, const std::string& source,
                                    const std::string& architecture) {
  std::string complaints;
  for (const Path& file : compilers) {
    try {
      return compile(load_nvrtc(file), source, architecture);
    } catch (const std::runtime_error& problem) {
      complaints += concat(". ", file, ": ", problem.what());
    }
  }
  throw std::runtime_error(concat("no installed NVRTC compiles for ", architecture,
                                  "; `shimcheck fetch` brings one", complaints));
}

}  // namespace cudnn_shim::kernels
