#include "shimcheck/images/saved_image.h"

#include <fcntl.h>

#include "shimcheck/images/layers.h"
#include "shimcheck/report.h"

namespace cudnn_shim::shimcheck {
namespace {

struct Contents {
  explicit Contents(const BinaryFile& file) {
    TarReader reader(file, {0, file.size()});
    std::uint64_t files = 0;
    while (const std::optional<TarEntry> entry = reader.next()) {
      require_within_limits(entry->data.offset + entry->data.size, ++files);
      // Layers lie near the top, and a root folder has too many files to keep.
      if (std::distance(entry->path.begin(), entry->path.end()) <= 4)
        members.emplace(entry->path, *entry);
    }
    is_compressed = reader.is_compressed();
  }

  bool has(const char* path) const { return members.contains(path); }

  // Equal layers are links to one.
  ByteRange range_of(const std::string& name) const {
    const TarEntry& entry = members.at(("/" / Path(name)).lexically_normal());
    if (entry.link.empty()) return entry.data;
    const Path base = entry.is_hard_link ? "/" : entry.path.parent_path();
    return members.at((base / entry.link).lexically_normal()).data;
  }

  std::map<Path, TarEntry> members;
  bool is_compressed = false;
};

// Its layers are read in another order than they lie in.
void decompress(const BinaryFile& file, const Path& spool) {
  TarReader reader(file, {0, file.size()}, TarReader::Form::kOneStream);
  reader.next();
  const FileDescriptor plain(open(spool.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::uint64_t bytes = 0;
  for (std::span<const char> piece; !(piece = reader.read()).empty();) {
    require_within_limits(bytes += piece.size(), 0);
    if (!plain.write(piece)) throw BadFile("cannot be unpacked; set TMPDIR to a larger disk");
  }
}

// In Docker's form, which names the members by their paths.
class ManifestReader {
 public:
  ManifestReader(const BinaryFile& file, const Contents& contents)
      : file_(file), contents_(contents) {}

  Json json_in(const std::string& name) const {
    const ByteRange range = contents_.range_of(name);
    return Json::parse(file_.read_bytes(range.offset, range.size));
  }

  Json manifest() const {
    if (contents_.has("/manifest.json")) return only_one(json_in("manifest.json"));
    Json manifest = json_in("index.json");
    for (int depth = 0; depth < 3 && manifest.contains("manifests"); ++depth) {
      Json ours = Json::array();
      for (const Json& each : manifest["manifests"]) {
        if (each.value("/platform/architecture"_json_pointer, "amd64") == "amd64")
          ours.push_back(each);
      }
      manifest = json_in(blob_of(only_one(ours)));
    }
    Json layers = Json::array();
    for (const Json& layer : manifest.at("layers")) layers.push_back(blob_of(layer));
    return {{"Config", blob_of(manifest.at("config"))}, {"Layers", layers}};
  }

 private:
  static Json only_one(const Json& images) {
    if (images.size() == 1) return images.at(0);
    throw BadFile(
        concat("holds ", images.size(), " images for this processor; save one by itself"));
  }

  static std::string blob_of(const Json& descriptor) {
    return "blobs/" + join(split(descriptor.at("digest").get<std::string>(), ":"), "/");
  }

  const BinaryFile& file_;
  const Contents& contents_;
};

}  // namespace

bool may_be_tar(const BinaryFile& file) {
  constexpr std::uint64_t kPlaceOfMagic = 257;
  const std::string start = file.read_bytes(0, std::min<std::uint64_t>(file.size(), 512));
  return start.starts_with("\x1F\x8B") || start.starts_with("\x28\xB5\x2F\xFD") ||
         start.find("ustar", kPlaceOfMagic) == kPlaceOfMagic;
}

std::optional<Environment> unpack_saved_image(const Path& archive, const Path& root,
                                              const Path& spool) {
  const BinaryFile file(archive);
  const Contents contents(file);
  if (contents.has("/etc") && (contents.has("/usr") || contents.has("/lib64"))) {
    unpack_layers(file, {{0, file.size()}}, root);
    return Environment();
  }
  if (!contents.has("/manifest.json") && !contents.has("/oci-layout")) return std::nullopt;
  if (contents.is_compressed) decompress(file, spool);
  const BinaryFile plain(contents.is_compressed ? spool : archive);
  std::vector<ByteRange> layers;
  Environment environment;
  try {
    const ManifestReader reader(plain, contents);
    const Json manifest = reader.manifest();
    for (const Json& layer : manifest.at("Layers")) layers.push_back(contents.range_of(layer));
    for (const Json& each :
         reader.json_in(manifest.at("Config")).value("/config/Env"_json_pointer, Json())) {
      const std::string variable = each;
      environment.set(variable.substr(0, variable.find('=')),
                      variable.substr(variable.find('=') + 1));
    }
  } catch (const Json::exception&) {
    throw BadFile("has a manifest that is not an image's; save it again, or unpack it");
  } catch (const std::out_of_range&) {
    throw BadFile("lacks a part that its manifest names; save it again");
  }
  unpack_layers(plain, layers, root);
  return environment;
}

}  // namespace cudnn_shim::shimcheck
