#include "shimcheck/bundle/earlier_releases.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "shimcheck/bundle/content.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck::earlier_releases {
namespace {

constexpr const char* kSearch = "CUDNN_SHIM_SEARCH";

bool is_of_0_1_0(const Manifest& manifest) { return manifest.release.empty(); }

// As release 0.1.0 wrote it, up to the folders that it found by itself.
std::string start_of_settings_file(const Manifest& manifest) {
  std::string text =
      "# cudnn-shim's settings for this application. A CUDNN_SHIM_ variable overrides "
      "each.\nformat = 1\n";
  std::string search;
  for (const auto& [variable, value] : manifest.settings) {
    const std::string quoted = nlohmann::json(value).dump();
    if (variable == kSearch) {
      search = quoted + ", ";
    } else {
      text += concat(to_lower(variable.substr(variable.find("SHIM_") + 5)), " = ", quoted, "\n");
    }
  }
  return concat(text, "search = [", search);
}

}  // namespace

bool stores_by_number(const Library& library) {
  return library.stem == "cudnn" || library.stem == "cublas";
}

bool has_copied_access(const Manifest& manifest) { return !is_of_0_1_0(manifest); }

// It listed the named folders, then those in the bundle, then the machine's. The digest tells where
// that list ended.
std::vector<std::string> folders_of_maker(const Manifest& manifest, const Manifest::File& file,
                                          const std::vector<std::string>& search) {
  if (!is_of_0_1_0(manifest)) return {};
  const auto given = manifest.settings.find(kSearch);
  std::vector<std::string> found = search;
  for (const std::string& named :
       split(given != manifest.settings.end() ? given->second : "", ":")) {
    if (const auto place = std::find(found.begin(), found.end(), named); place != found.end())
      found.erase(place);
  }
  for (auto first = found.begin(); first != found.end(); ++first) {
    std::string text = start_of_settings_file(manifest);
    for (auto last = first; last != found.end(); ++last) {
      text += nlohmann::json(*last).dump();
      if (Content{.end = text + "]\n"}.digest() == file.digest) {
        std::vector<std::string> written(first, last + 1);
        std::erase_if(written, [](const Path& folder) { return folder.is_relative(); });
        return written;
      }
      text += ", ";
    }
  }
  return {};
}

}  // namespace cudnn_shim::shimcheck::earlier_releases
