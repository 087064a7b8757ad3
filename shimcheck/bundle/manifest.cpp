#include "shimcheck/bundle/manifest.h"

#include <nlohmann/json.hpp>

#include "support/text.h"
#include "symbols/libraries.h"

namespace cudnn_shim::shimcheck {

namespace {

constexpr std::size_t kLargestManifest = 4U << 20U;
constexpr int kDeepestValue = 8;
constexpr int kMostTokens = 50'000;  // a file takes ten

[[noreturn]] void throw_damaged_manifest(std::string_view how) {
  throw BadFile(concat("is damaged (", how, "); restore it, or move the files in ", kBundleFolder,
                       "/originals back by hand"));
}

// Not the ordered kind, which takes quadratic time over many keys.
nlohmann::json parse_within_limits(const std::string& text) {
  if (text.size() > kLargestManifest) throw_damaged_manifest("it is larger than 4 MiB");
  int tokens = 0;
  return nlohmann::json::parse(text, [&tokens](int depth, auto /*event*/, const auto& /*value*/) {
    if (++tokens > kMostTokens) throw_damaged_manifest("it has too many entries");
    if (depth > kDeepestValue) throw_damaged_manifest("it is nested too deeply");
    return true;
  });
}

}  // namespace

std::string Manifest::text() const {
  using Json = nlohmann::ordered_json;
  Json json = {{"format", kFormat},          {"settings", settings}, {"programs", programs},
               {"generations", generations}, {"folders", folders},   {"files", Json::array()}};
  for (const File& file : files)
    json["files"].push_back({{"path", file.path},
                             {"original", file.original},
                             {"digest", file.digest},
                             {"source", file.source}});
  // What could not be read back could not be undone.
  if (files.size() * 10 + folders.size() > kMostTokens / 2)
    throw BadFile("the bundle would have too many files; bundle each application by itself");
  try {
    return json.dump(2) + "\n";
  } catch (const Json::type_error&) {
    throw BadFile("a file or folder that the bundle needs has a name that is not UTF-8; rename it");
  }
}

Manifest Manifest::parse(const std::string& text) {
  using Json = nlohmann::json;
  try {
    const Json json = parse_within_limits(text);
    if (json.at("format") != kFormat)
      throw BadFile(concat("has format ", json.at("format").dump(),
                           ", which this release cannot read; update cudnn-shim"));
    Manifest manifest;
    json.at("settings").get_to(manifest.settings);
    json.at("programs").get_to(manifest.programs);
    for (const Json& generation : json.at("generations")) {
      if (!generation.is_number_integer() || !has_shim(generation.get<int>()))
        throw_damaged_manifest(concat("no generation is ", generation.dump()));
      manifest.generations.push_back(generation.get<int>());
    }
    for (const Json& folder : json.at("folders"))
      manifest.folders.emplace_back(folder.get<std::string>());
    for (const Json& file : json.at("files")) {
      const auto field = [&file](const char* key) { return file.at(key).get<std::string>(); };
      manifest.files.push_back(
          {field("path"), field("original"), field("digest"), field("source")});
    }
    return manifest;
  } catch (const Json::exception& problem) {
    throw_damaged_manifest(problem.what());
  }
}

std::string digest_of(const std::string& bytes) {
  return concat(bytes.size(), "-", fnv_hash(bytes));
}

}  // namespace cudnn_shim::shimcheck
