#include "shimcheck/bundle/manifest.h"

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace cudnn_shim::shimcheck {

using Json = nlohmann::ordered_json;

std::string Manifest::text() const {
  Json json = {{"format", kFormat},          {"settings", settings}, {"programs", programs},
               {"generations", generations}, {"folders", folders},   {"files", Json::array()}};
  for (const File& file : files)
    json["files"].push_back({{"path", file.path},
                             {"original", file.original},
                             {"digest", file.digest},
                             {"source", file.source}});
  try {
    return json.dump(2) + "\n";
  } catch (const Json::type_error&) {
    throw BadFile("a file or folder that the bundle needs has a name that is not UTF-8; rename it");
  }
}

Manifest Manifest::parse(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != kFormat)
      throw BadFile(concat("has format ", json.at("format").dump(),
                           ", which this release cannot read; update cudnn-shim"));
    Manifest manifest;
    json.at("settings").get_to(manifest.settings);
    json.at("programs").get_to(manifest.programs);
    json.at("generations").get_to(manifest.generations);
    for (const Json& folder : json.at("folders"))
      manifest.folders.emplace_back(folder.get<std::string>());
    for (const Json& file : json.at("files")) {
      const auto field = [&file](const char* key) { return file.at(key).get<std::string>(); };
      manifest.files.push_back(
          {field("path"), field("original"), field("digest"), field("source")});
    }
    return manifest;
  } catch (const Json::exception& problem) {
    throw BadFile(concat("is damaged (", problem.what(), "); restore it, or move the files in ",
                         kBundleFolder, "/originals back by hand"));
  }
}

std::string digest_of(const std::string& bytes) {
  return concat(bytes.size(), "-", fnv_hash(bytes));
}

}  // namespace cudnn_shim::shimcheck
