#include "capability/lifting/sources.h"

#include <elf.h>

#include "capability/search/places.h"
#include "code/payload.h"
#include "lift/listing.h"
#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim {
namespace {

bool is_program(const Path& file) {
  std::error_code error;
  return std::filesystem::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

Path decoder_below(const Path& folder) {
  std::vector<Path> places{folder};
  for (const std::string& name : names_in(folder / "nvidia"))
    places.push_back(folder / "nvidia" / name);
  for (const Path& place : places) {
    if (is_program(place / "bin" / kDecoder)) return place / "bin" / kDecoder;
  }
  return {};
}

Path find_decoder(const Environment& environment) {
  std::vector<Path> found;
  const Path fetched = fetched_folder(environment);
  for (const std::string& name : names_in(fetched)) {
    if (!name.starts_with('.')) found.push_back(decoder_below(fetched / name));
  }
  for (const std::string& folder : split(environment.get("PATH"), ":"))
    found.push_back(Path(folder) / kDecoder);
  for (const std::string& toolkit : {environment.get("CUDA_HOME"), std::string("/usr/local/cuda")})
    found.push_back(decoder_below(toolkit));
  const Trust trust({});
  for (const Path& file : found) {
    if (file.is_absolute() && is_program(file) && trust.objection(file).empty()) return file;
  }
  return {};
}

// PTX runs on its target and on later GPUs. The gate has proved all sources alike, and the newest
// uses most of what the GPU has.
const DeviceImage* source_to_lift(const std::vector<DeviceImage>& images, Version capability) {
  const DeviceImage* best = nullptr;
  const auto rank = [](const DeviceImage& image) {
    return std::pair(image.scope == DeviceImage::Scope::kPlain, image.architecture);
  };
  for (const DeviceImage& image : images) {
    const int number = 10 * image.architecture.major + image.architecture.minor;
    if (image.kind == DeviceImage::Kind::kMachineCode && number >= lift::kOldestSource &&
        number <= lift::kNewestSource && image.architecture <= capability &&
        (best == nullptr || rank(image) > rank(*best)))
      best = &image;
  }
  return best;
}

std::string cubin_of_image(std::string image) {
  if (image.starts_with(ELFMAG)) return image;
  std::optional<std::string> payload =
      fat_binary::payload_of(image.data(), BinaryFile::kLargestRead);
  if (!payload)
    throw BadFile("has a module that is damaged, or unpacks to more than the limit of 256 MiB");
  return std::move(*payload);
}

}  // namespace cudnn_shim
