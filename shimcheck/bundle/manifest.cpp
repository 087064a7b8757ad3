#include "shimcheck/bundle/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "shimcheck/bundle/earlier_releases.h"
#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {

namespace {

[[noreturn]] void throw_damaged_manifest(std::string_view how) {
  throw BadFile(concat("is damaged (", how, "); restore it, or move the files in ", kBundleFolder,
                       "/originals back by hand"));
}

// Printing a nested value would recurse.
std::string scalar_text(const nlohmann::json& value) {
  return value.is_primitive() ? value.dump() : value.type_name();
}

nlohmann::json stored_form(Generation generation) {
  if (earlier_releases::stores_by_number(*generation.library)) return generation.number;
  return generation.folder();
}

Generation generation_stored_as(const nlohmann::json& stored) {
  for (const Generation generation : all_generations()) {
    if (stored == stored_form(generation)) return generation;
  }
  throw_damaged_manifest(concat("no generation is ", scalar_text(stored)));
}

}  // namespace

bool Manifest::has(const Path& path) const {
  return std::any_of(files.begin(), files.end(),
                     [&path](const File& file) { return file.path == path; });
}

std::string Manifest::text() const {
  using Written = nlohmann::ordered_json;
  Written json = {{"format", kFormat},
                  {"release", release},
                  {"settings", settings},
                  {"programs", programs},
                  {"generations", Written::array()},
                  {"folders", folders},
                  {"files", Written::array()}};
  if (with_backends) json["with_backends"] = true;
  if (!kept_path.empty()) json["kept_path"] = kept_path;
  for (const Generation generation : generations)
    json["generations"].push_back(Written(stored_form(generation)));
  for (const File& file : files) {
    json["files"].push_back({{"path", file.path},
                             {"original", file.original},
                             {"digest", file.digest},
                             {"source", file.source}});
    if (!file.interpreter.empty()) json["files"].back()["interpreter"] = file.interpreter;
  }
  try {
    std::string text = json.dump(2) + "\n";
    // What could not be read back could not be undone.
    if (text.size() > kLargest)
      throw BadFile("the bundle would have too many files; bundle each application by itself");
    return text;
  } catch (const Written::type_error&) {
    throw BadFile("a file or folder that the bundle needs has a name that is not UTF-8; rename it");
  }
}

Manifest Manifest::parse(const std::string& text) {
  using Parsed = nlohmann::json;  // the ordered kind takes quadratic time over many keys
  if (text.size() > kLargest) throw_damaged_manifest("it is larger than 1 MiB");
  try {
    const Parsed json = Parsed::parse(text);
    if (json.at("format") != kFormat)
      throw BadFile(concat("has format ", scalar_text(json.at("format")),
                           ", which this release cannot read; update cudnn-shim"));
    Manifest manifest;
    json.at("settings").get_to(manifest.settings);
    json.at("programs").get_to(manifest.programs);
    manifest.release = json.value("release", "");
    manifest.kept_path = json.value("kept_path", "");
    manifest.with_backends = json.value("with_backends", false);
    for (const Parsed& stored : json.at("generations"))
      manifest.generations.push_back(generation_stored_as(stored));
    for (const Parsed& folder : json.at("folders"))
      manifest.folders.emplace_back(folder.get<std::string>());
    for (const Parsed& file : json.at("files")) {
      const auto field = [&file](const char* key) { return file.at(key).get<std::string>(); };
      manifest.files.push_back({field("path"), field("original"), field("digest"), field("source"),
                                file.value("interpreter", "")});
    }
    return manifest;
  } catch (const Parsed::exception& problem) {
    throw_damaged_manifest(problem.what());
  }
}

}  // namespace cudnn_shim::shimcheck
