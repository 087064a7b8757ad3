#include "shim/cudnn/kernels/nvrtc_search.h"

#include <algorithm>

#include "capability/search/loading.h"
#include "capability/search/places.h"
#include "shim/core/front/host.h"
#include "shim/cudnn/kernels/compiler.h"

namespace cudnn_shim::kernels {
namespace {

// Throws LoadFailure.
void* load_nvrtc(const Path& file) {
  // It opens its builtins by their name alone, which starts with its own major version.
  const std::string major = split(file.filename().string(), ".").at(2);
  for (const std::string& name :
       names_in(file.parent_path(), concat("libnvrtc-builtins.so.", major, ".")))
    load_library(file.parent_path() / name, RTLD_NOW);
  return load_library(file, RTLD_NOW);
}

}  // namespace

std::vector<Path> installed_nvrtcs(int driver_major) {
  const Process process = this_process();
  const LibrarySearch search(process);
  std::vector<Path> folders{loaded_backend().candidate().path.parent_path()};
  for (const Path& file : loaded_backend().candidate().companions)
    folders.push_back(file.parent_path());
  for (const Place& place : places_to_search(settings(), process, search, default_library())) {
    if (is_trusted(place)) folders.push_back(place.folder);
  }
  std::vector<Path> files;
  const auto add = [&files](const Path& file) {
    const auto is_same = [&file](const Path& known) { return same_file(known, file); };
    if (!file.empty() && std::none_of(files.begin(), files.end(), is_same)) files.push_back(file);
  };
  for (int major = driver_major; major >= 11; --major) {
    const std::string soname = concat("libnvrtc.so.", major, major == 11 ? ".2" : "");
    add(process.loaded_as(soname));
    for (const Path& folder : folders) add(find_in_folders(soname, {folder}));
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
